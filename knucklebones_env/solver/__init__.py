"""Exact values for the classic game: the position index, value iteration and the table on disk."""
