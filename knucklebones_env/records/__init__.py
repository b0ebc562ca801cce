"""Games and positions as data, for offline RL, supervised learning and dynamic programming.

Read `format.py` first: it defines a game's record. `datasets.py` writes records, and `arrays.py`
and `minari_export.py` read them. `sampling.py` and `tabular.py` list positions with exact values.
"""
