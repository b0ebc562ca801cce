"""The model-free networks and SOAP as Numba kernels, for training on a CPU. Read network.py first.

At this size torch spends more time between its operations than in them, and holds the GIL while it
does. Tests hold these kernels to what torch finds from the networks' one definition.
"""
