"""Monte Carlo tree search with chance nodes, over a batch of games."""
