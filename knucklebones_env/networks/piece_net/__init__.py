"""The network that values a game under any rules, as a sum over its pieces."""
