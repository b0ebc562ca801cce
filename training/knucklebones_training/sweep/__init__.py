"""Hyperparameter sweeps, as a grid or an Optuna search on Ray Tune. docs/sweeps.md is the manual.

A *setting* is one point of the grid or search, and a *run* trains a setting with one seed. A sweep
file's `trials` counts settings, whereas each of Tune's trials is one run.

Read `plan.py` first: it turns the file into configs. `schedule` chooses the next run, `driver` has
Tune train it, `folder` stores the results and `summary` compares them. Only `cluster`, `storage`,
`trial`, `driver` and the benchmark's `remote` import Ray.
"""
