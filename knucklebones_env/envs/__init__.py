"""The environments: thin adapters from `game/batch.py` to PettingZoo, Gymnasium and NumPy.

Read `aec.py` first, and then `batch.py` for self-play. `single.py` and `vector.py` are the
Gymnasium views, whose opponent is played by `solo.py`. No rule of the game belongs here.
"""
