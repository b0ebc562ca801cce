"""The `flat` and `equivariant` networks and SOAP as Numba kernels, for training on a CPU.

At this size torch spends more time between its operations than in them, and holds the GIL while it
does. Tests hold these kernels to the results of torch on the networks' one definition.
"""
