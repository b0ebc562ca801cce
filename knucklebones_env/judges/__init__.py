"""The value of each move under any rules, from a solved table or a learned network.

Read base.py first: it defines `Judge`.

- find.py chooses the judge for a set of rules.
- classic.py wraps the classic game's table or network, solved.py a variation's table, and
  learned.py a piece net.
- search.py improves a learned judge's values by expectimax, and rounds/ does so for open hand by
  alpha-beta.
"""
