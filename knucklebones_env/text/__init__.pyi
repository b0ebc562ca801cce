# The public names. `__init__.py` reads this file, and imports each on first use.

from .answers import parse as parse
from .frozen import problems as problems
from .player import agent as agent
from .prompts import PROMPT_VERSION as PROMPT_VERSION
from .prompts import prompt as prompt
from .replies import CutOff as CutOff
from .scoring import reward as reward
from .scoring import score as score
