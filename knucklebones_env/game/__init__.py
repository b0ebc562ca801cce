"""The game itself, as Numba kernels over NumPy structs. Nothing here knows of agents or libraries.

Read `layout.py` first, which defines the struct that holds a game, and then the rules:

- `options.py`, `rows.py`, `rules.py`: the rule options, one row of dice, and a whole game.
- `batch.py`, `chance.py`: many games stepped in one call, and their random dice.
- `observation.py`, `reading.py`: from structs to observations, and back.
- `state.py`, `transitions.py`, `branches.py`: moves and rolls as separate steps, for search.
- `position.py`, `arrange.py`: positions that a user describes.
- `duels.py`: the compact form of classic positions that the solver indexes.
- `jit.py`, `cache.py`, `threads.py`, `memory.py`: how kernels are compiled, cached and run.
"""
