"""The browser game. Only `app`, `guard` and `server` need the `web` extra."""
