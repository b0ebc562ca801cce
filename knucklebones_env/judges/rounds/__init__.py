"""Open hand has no chance within a round, so a round can be searched to its end."""
