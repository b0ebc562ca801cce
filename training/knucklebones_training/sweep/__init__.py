"""Many runs from one file, on Ray Tune. docs/sweeps.md is the manual.

`plan` reads the file, `schedule` chooses the next run, `folder` holds all that lasts, and `driver`
has Tune carry it out. Only `cluster`, `storage`, `trial` and `driver` import Ray.
"""
