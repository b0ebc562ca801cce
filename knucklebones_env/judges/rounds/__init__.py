"""Alpha-beta search for open hand, which has no chance between one roll of the hands and the next.

That stretch of play is a *round*. Read search.py first: it is the judge, and works on batches.

- deepening.py finds a position's value, by iterative deepening and repeated null-window searches.
- alpha_beta.py is one such search, and keys.py hashes positions for its transposition table.
- rolls.py lists or samples the hands that the next round may begin with.
"""
