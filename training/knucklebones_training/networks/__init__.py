"""Networks while they train, their optimizer, and their way to ONNX. Read network.py first.

Their definitions are in knucklebones_env/networks, and own.py wraps a user's own torch module.
"""
