"""The browser game: a JSON API over `play/`, and a page in `static/` that holds no rules.

Read `app.py` first, which lists the routes. `bodies.py` has the requests' schemas, and `api.py` and
`editor.py` their handlers. `roster.py` loads the agents, and `ladder.py` has their descriptions and
strengths. The page starts in `static/js/main.js`. Only `app`, `guard` and `server` need the `web`
extra.
"""
