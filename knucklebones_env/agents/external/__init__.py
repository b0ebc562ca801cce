"""Agents that this package did not make: users' objects and other libraries' models."""
