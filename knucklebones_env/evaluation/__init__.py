"""How good an agent is: matches, intervals, luck, regret, ratings and records."""
