"""Thin adapters over the game for PettingZoo, Gymnasium and hand-written self-play."""
