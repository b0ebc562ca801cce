"""The game itself: options, state arrays, rule kernels, position text and observations."""
