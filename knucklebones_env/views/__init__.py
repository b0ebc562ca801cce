"""Draws the data that it is handed. Only the views that use a graphical library import it."""
