"""Everything that can take a seat in a game. Read base.py first: it defines `Opponent`.

load.py finds an agent from a name, a path or an object. scripted.py holds the players that need no
file, exported.py the trained policies, and valued.py `champion` and `perfect`. mcts/ adds a tree
search to any of them, and external/ adapts users' own agents. playout.py plays batches of games.
"""
