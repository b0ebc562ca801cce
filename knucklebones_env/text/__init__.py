"""Knucklebones as text, for language models: prompts, answers, problems, scores and a reward.

Read `scoring.py` first. A state becomes a prompt in `prompts.py`. A reply becomes an action in
`answers.py`, which takes its final words from `replies.py` and their move from `grammar.py`.
`frozen.py` holds the problems, and `player.py` the agent. `inspect_tasks.py` has the Inspect tasks,
of which the one that plays whole games steps them with `game.py`.

Rows are numbered from 1 in text, and actions from 0 as everywhere else. `__init__.pyi` lists the
public names, each of which is imported on first use.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
