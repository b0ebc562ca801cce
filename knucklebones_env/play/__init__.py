"""Interactive play: a game with a person in it, hints, and the review afterwards.

Read `live.py` first, which rolls the dice and keeps the record. `narration.py` describes a move in
words, `advice.py` is the coach (each move's expected score), and `recap.py` the review. The browser
game in `web/` builds on those. `terminal.py` and `recap_text.py` are the terminal's front end.
"""
