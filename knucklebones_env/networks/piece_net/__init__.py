"""The piece net: the learned judges' value network, which fits any rules.

A position is split into small *pieces*, each piece has an embedding, and an MLP reads their sum.
Read pieces.py first, which lists the pieces. features.py describes each one to the encoder that
makes its embedding, net.py is the network, and sparse.py is its inner loop.
"""
