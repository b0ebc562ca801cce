"""Limits on the server's work and memory. docs/playing.md lists those that a user can meet."""

BODY_BYTES = 256 * 1024
SEARCH_DEPTH = 4  # each further move costs about 15 times more, and a move must take under 100 ms
STORED_GAMES = 256  # beyond this the game that has been idle longest is dropped
GAME_MOVES = 10_000
REVIEW_STEP_SECONDS = 0.5  # of work on a review between reports of its progress
NAME_LENGTH = 40  # a longer name in a record keeps its end
