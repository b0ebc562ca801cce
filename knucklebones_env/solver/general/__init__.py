"""Value iteration for a small game under any rules.

Read `space.py` first: it numbers the positions, and defines cell, block, lane and step. `graph.py`
lists the transitions, `backups.py` holds the Bellman backups, and `iteration.py` runs them.
"""
