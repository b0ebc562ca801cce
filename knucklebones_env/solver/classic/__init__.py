"""The classic game's own table and sweep, which are what make six faces solvable."""
