"""Adapters for users' own agents and other libraries' models. Read `objects.py` first.

It wraps a Python object or function as an `Opponent`. `answers.py` checks what such an agent
returns, `meter.py` counts the queries put to it, and `probe.py` finds out whether it is
deterministic. `onnx_file.py` and `sb3/` load two kinds of model, and `frameworks.py` lets another
package add a kind.
"""
