"""Stable-Baselines3 models as agents.

Read `agent.py` first. `environment.py` refuses a model that did not train on the game as it is.
"""
