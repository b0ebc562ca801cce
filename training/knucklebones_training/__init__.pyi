# The public names. `__init__.py` reads this file, and imports each on first use.

from .config.schema import Section as Section
from .learners.base import Learner as Learner
from .learners.sb3.self_play import SelfPlayEnv as SelfPlayEnv
from .runs.loop import train as train
from .sb3.env import make_vec_env as make_vec_env
from .sb3.export import export_policy as export_policy
