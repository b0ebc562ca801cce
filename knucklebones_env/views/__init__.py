"""Draws the data that it is handed. Graphical libraries are imported only by the views that use them."""
