"""Stable-Baselines3's view of the game, and the way out for its models."""
