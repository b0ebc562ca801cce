"""The schema of a training config, as pydantic models. Read schema.py first.

keys.py handles dotted keys such as `ppo.epochs`, and named.py the agents that a config names.
Nothing here knows which learners there are. `loading/` does, and turns files into a `Config`.
"""
