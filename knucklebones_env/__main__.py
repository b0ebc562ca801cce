"""Runs the command line, as `python -m knucklebones_env`."""

from .cli import main

main()
