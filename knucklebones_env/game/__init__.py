"""The game itself, as Numba kernels over NumPy structs. Nothing here knows of agents or libraries.

Read `rows.py` and `rules.py` first: they are the rules. `layout.py` defines the struct, `batch.py`
steps many games at once, `observation.py` encodes them, and `state.py` is one game for searches.
"""
