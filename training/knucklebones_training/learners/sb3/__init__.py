"""Self-play for Stable-Baselines3, whose algorithms know only one seat.

Read `self_play.py` first: it makes past snapshots part of the environment. `learner.py` trains
MaskablePPO in that environment for `algorithm: sb3`.
"""

from .learner import Sb3 as Sb3
