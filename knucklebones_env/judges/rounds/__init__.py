"""Open hand has no chance within a round, so alpha-beta can search a round to its end.

Read search.py first. It calls deepening.py, which calls alpha_beta.py.
"""
