"""The model-free networks and SOAP as Numba kernels, for training on a CPU.

At this size torch spends more time between its operations than in them, and holds the GIL while it
does. The reference is knucklebones_env/networks/kinds/model_free.py, and tests hold these kernels
to what torch's autograd finds from it. Read that file first, and then these:

    state.py, network.py    the arrays that the kernels work on, and their owner
    passes.py               `forward` and `backward`, which are in gated.py and relu.py
    inputs.py, layers.py    the sparse first layer, and steps that those two share
    soap.py, tasks.py       the optimizer's step, and the queue that spreads work over threads

The rest is low-level support. A name `d_x` is the gradient of the loss with respect to x.
"""
