"""Reports on training runs and on benchmarks: statistics, figures, tables and the HTML page.

Each kind of report is computed first, as plain data, and then laid out. Begin with runs.py or
comparison.py.

    runs.py, seeds.py, training.py          training runs: evaluation, statistics, and the layout
    comparison.py, scores.py, benchmark.py  benchmarks: statistics, tables, and the layout
    folders.py                              finding the runs, and labelling them
    plots.py, tables.py, page.py            the drawing and writing that both kinds share
"""
