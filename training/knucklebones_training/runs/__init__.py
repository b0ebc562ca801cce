"""The loop that every learner shares, and the folder that it writes. Read loop.py first.

folder.py guards and writes the folder, monitor.py scores the policy as it learns, and plan.py says
what a run is about to do. `knucklebones_env.runs` reads a folder, with no torch.
"""
