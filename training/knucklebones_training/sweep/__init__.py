"""Many runs from one file, on Ray Tune. docs/sweeps.md is the manual.

Read `plan.py` first: it turns the file into configs. `schedule` chooses the next run, `driver` has
Tune train it, `folder` stores the results and `summary` compares them. Only `cluster`, `storage`,
`trial`, `driver` and the benchmark's `remote` import Ray.
"""
