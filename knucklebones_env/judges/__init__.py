"""The value of each move under any rules, from a solved table or a learned network.

Read base.py first: it defines `Judge`. find.py chooses the judge for a set of rules. classic.py,
solved.py and learned.py are the kinds of judge. search.py improves an estimate by expectimax, and
rounds/ does so for open hand by alpha-beta.
"""
