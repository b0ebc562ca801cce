"""Value iteration for a small game under any rules.

Read space.py first: it numbers the positions, and defines cell, block, lane, kind, key, step and
atlas. cells.py converts between games and those numbers, and graph.py lists the transitions.
backups.py holds the Bellman backups, iteration.py runs them, and variation.py reads a solved table.
"""
