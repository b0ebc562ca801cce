"""Networks while they train, their optimizer, and their way to ONNX. Read network.py first.

The architectures are defined in knucklebones_env/networks, without torch. network.py gives one
torch parameters, and torch_ops.py runs it. own.py wraps a user's own module, piece_network.py is
the judges' net, soap.py is the optimizer, and compiled/ has kernels for the model-free networks.
"""
