"""Adapters for agents that this package did not make. Read objects.py first.

It wraps a Python object or function, and answers.py checks what that returns. onnx_file.py and
sb3/ load two kinds of model, and frameworks.py lets another package add a kind.
"""
