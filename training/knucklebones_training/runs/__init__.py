"""The loop that every learner shares, and the folder that it writes."""
