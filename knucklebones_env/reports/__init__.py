"""Reports on training runs and on benchmarks: statistics, figures, tables and the HTML page.

For training runs, read `runs.py` (what is measured), `seeds.py` (the statistics) and `training.py`
(what is shown). For benchmarks, read `comparison.py` and `benchmark.py`. Both end in `page.py`.
"""
