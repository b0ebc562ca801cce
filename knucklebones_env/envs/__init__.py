"""The environments: thin adapters from `game/batch.py` to PettingZoo, Gymnasium and NumPy.

No rule of the game belongs here. Read `aec.py` first.

- `aec.py`: PettingZoo's turn-based API, for two agents.
- `batch.py`, `model.py`: both seats of many games for self-play, and a model of them for search.
- `single.py`, `vector.py`: Gymnasium's single-agent APIs. `solo.py` plays their opponent.

The other modules hold what these share.
"""
