"""Exact values of fixed policies, and of best responses to them. Read tabulate.py first.

It stores a policy's move probabilities in every position. value_bounds.py then gives every value by
interval iteration, from self_play.py's first bounds if a policy meets itself. forward.py gives the
score alone.
"""
