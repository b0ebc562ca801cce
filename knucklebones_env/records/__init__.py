"""Games and positions as data, for offline RL, supervised learning and dynamic programming.

Read `format.py` first: it defines a game's record, and `lines.py` has the schema of its JSON.
`datasets.py` plays games and writes their records. `arrays.py` and `minari_export.py` turn records
into transitions. `sampling.py` draws positions with their exact values, and `tabular.py` lists all
the states of a small game.
"""
