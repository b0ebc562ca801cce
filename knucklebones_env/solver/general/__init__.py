"""The state space and value iteration that solve a small game under any rules."""
