"""Reports on training runs and benchmarks: curves, plots, tables and the page."""
