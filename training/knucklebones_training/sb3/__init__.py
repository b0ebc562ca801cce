"""For a user's own Stable-Baselines3 script.

Read `env.py` first: it is the game against a fixed opponent, as a `VecEnv`. `export.py` writes a
model as one of our files. Self-play is in learners/sb3/.
"""
