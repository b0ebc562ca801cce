"""The classic game's own table and value iteration, which are what make six faces solvable.

Read `sweep.py` for the Bellman update, and `index.py` for where each position is stored.
"""
