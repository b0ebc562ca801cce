"""What a training config can say. Read schema.py first.

Nothing here knows which learners there are. `loading/` does, and turns files into a `Config`.
"""
