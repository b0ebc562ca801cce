"""PPO by self-play. Read update.py first: it is the whole algorithm, in plain torch.

learner.py runs an iteration: rollout.py collects moves against the opponents of pool.py, and
update.py learns from them. recipe.py has the default settings. The `compiled` files do the same
work in Numba kernels, for the model-free networks on a CPU.
"""

from .learner import Ppo

__all__ = ["Ppo"]
