"""Draws games and results as text, pictures, GIFs and a printed sheet.

Read `scene.py` first: it turns a state into the plain data that `text.py`, `picture.py` and the
browser draw. `moves.py` does the same for a move, and `card.py` prints evaluations. A view draws
what it is handed, and never calls a judge or a network. Each graphical library is imported only by
the modules that draw with it.
"""
