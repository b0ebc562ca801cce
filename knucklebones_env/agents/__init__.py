"""Everything that can take a seat in a game. Read `base.py` first: it defines `Opponent`.

`load.py` finds an agent from a name, a path or an object. `scripted.py` holds the players that need
no file, `exported.py` the trained policies, and `valued.py` `champion` and `perfect`. `mcts/` adds
a tree search to any agent with a critic, and `external/` adapts users' own agents. `playout.py`
plays batches of games between two agents.

To add a scripted opponent:

1. Subclass `RatingOpponent` in `scripted.py`, and write `rate`, which scores every action.
   docs/opponents.md has an example that looks one move ahead.
2. Add the class to `SCRIPTED` there, under a lower-case name. `load_opponent`, the environments
   and the commands then take that name.
3. If it computes with the rules, set `origin = Origin(rules=True)` on the class, so that the
   benchmark's model-free track refuses it.
4. Have `fingerprint` return `derived_fingerprint(name)`, so that cards and records identify it.
"""
