"""Exact values of fixed policies, and of best responses to them."""
