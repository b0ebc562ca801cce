"""Stable-Baselines3 models as agents."""
