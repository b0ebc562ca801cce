"""The networks that play, and the file that holds one. Nothing here needs torch.

Read architecture.py first, and then any file in kinds/. A network is written once, in the
operations of ops.py, which NumPy runs to play and torch runs to train. export.py is the format.
"""

from . import kinds

__all__ = ["kinds"]
