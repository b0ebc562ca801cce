"""Stable-Baselines3 models as agents.

Read `agent.py` first. `environment.py` finds a model's rules, and refuses a model whose wrappers
changed its observations or actions.
"""
