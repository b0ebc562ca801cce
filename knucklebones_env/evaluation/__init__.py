"""Measures of how good an agent is. Read card.py first: `evaluate` calls most of the rest.

match.py plays the games, luck.py takes the luck out, and intervals.py gives the intervals. gap.py
measures the distance from perfect play, from the regrets of review.py. exact.py holds the best
response and exact policy values, and ratings.py the tournament. The results' types are in
knucklebones_env/results.py.
"""
