"""The networks that play, and the file format that holds one. Nothing here needs torch.

A network's forward pass is written once, in the operations of ops.py. NumPy runs it to play, torch
runs it to train, and the ONNX export is traced from that. Read architecture.py first, which also
says how to add a kind of network, and then kinds/mlp.py.

- kinds/ has a class for each `policy.kind`.
- export.py is the file format, and graph.py runs a user's own network from it.
- wiring.py lays out the inputs of the model-free kinds, and piece_net/ is the learned judges'
  network.
- product.py is the matrix product that takes the place of BLAS.
"""

from . import kinds

__all__ = ["kinds"]
