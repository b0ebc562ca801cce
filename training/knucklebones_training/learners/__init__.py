"""The algorithms, one to a file or folder. Read base.py first, and then ppo/.

    ppo/, sb3/      our PPO, and sb3-contrib's MaskablePPO
    q_lambda.py     Q(λ), with no replay
    dqn.py          double, duelling DQN
    alphazero.py    self-play with tree search
    value.py        TD(0) on the classic game's afterstates, and regression on its table
    piece_td.py     TD(λ) on afterstates, under any rules
    round_td.py     TD(λ) with search, for open hand

Every concrete subclass of `Learner` in here can be a config's `algorithm`. saved.py checkpoints a
learner's attributes. The loop that drives them is in `runs/`.
"""

import importlib
import pkgutil
from types import ModuleType


def every_module() -> list[ModuleType]:
    """Each module in this folder, so that a new learner needs only its own file."""
    return [importlib.import_module(m.name) for m in pkgutil.iter_modules(__path__, f"{__name__}.")]
