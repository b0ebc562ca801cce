# The public names. `__init__.py` reads this file, and imports each on first use.

from . import knucklebones_v0 as knucklebones_v0
from .agents.base import Opponent as Opponent
from .agents.load import TreeSearch as TreeSearch
from .agents.load import load_opponent as load_opponent
from .benchmark.logger import RunLogger as RunLogger
from .envs.aec import env as env
from .envs.aec import raw_env as raw_env
from .envs.batch import BatchEnv as BatchEnv
from .envs.model import BatchModel as BatchModel
from .evaluation.analysis import analyze as analyze
from .evaluation.analysis import move_values as move_values
from .evaluation.card import evaluate as evaluate
from .evaluation.exact import best_response as best_response
from .evaluation.exact import policy_values as policy_values
from .evaluation.gap import gap as gap
from .evaluation.positions import regret_by_stage as regret_by_stage
from .evaluation.ratings import tournament as tournament
from .evaluation.review import review as review
from .game.options import Rules as Rules
from .game.state import State as State
from .judges.find import load_judge as load_judge
from .records.arrays import load_arrays as load_arrays
from .records.datasets import record_games as record_games
from .records.format import GameRecord as GameRecord
from .records.format import read_records as read_records
from .records.minari_export import to_minari as to_minari
from .records.sampling import sample_positions as sample_positions
from .records.tabular import tabular as tabular
from .results import Card as Card
from .results import Gap as Gap

__version__: str
