"""Monte Carlo tree search with chance nodes, over a batch of games. Read `search.py` first.

`trees.py` holds the trees' arrays, and `kernels.py` the selection, expansion and backup.
"""
