"""What the terminal and the browser share: a game with a person in it, its coach and its review.

Read `live.py` first, which rolls the dice and keeps the record. `narration.py` words a move,
`advice.py` is the coach, and `recap.py` the review. `terminal.py` and `recap_text.py` are the
terminal's front end.
"""
