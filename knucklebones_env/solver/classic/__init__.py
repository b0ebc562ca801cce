"""The classic game's own table and value iteration, which are what make six faces solvable.

A position here is three *duels*, each a row with the row that faces it (see game/duels.py). Read
index.py first: it says where each position is stored, and defines tile and slot. sweep.py is the
Bellman update, and simd.py its inner loop. table.py reads a solved table, and values.py turns any
afterstate value function into the values of moves.
"""
