"""A live game and its advice, shared by the terminal and the browser."""
