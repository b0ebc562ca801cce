"""Draws games and results as text, pictures, GIFs and a printed sheet.

Read `scene.py` first: it turns a state into the plain data that each view draws. Views never ask a
judge or a network, and only those that use a graphical library import it.
"""
