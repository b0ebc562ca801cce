"""PPO by self-play. Read update.py first: it has the advantages and the loss, in plain torch.

    learner.py    one iteration: a rollout, and then epochs of minibatch updates
    rollout.py    collects the learner's moves
    pool.py       its opponents: itself, snapshots of its past, and fixed agents
    policy.py     runs the network in torch
    update.py     returns, advantages, the loss and the gradient steps
    settings.py   the `ppo` keys of a config
    recipe.py     the defaults of the `selfplay` recipe

The `compiled` files compute the same in Numba kernels, for the model-free networks on a CPU.
"""

from .learner import Ppo

__all__ = ["Ppo"]
