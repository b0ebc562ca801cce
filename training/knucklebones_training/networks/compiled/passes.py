"""`forward` and `backward` for kernels to call, each compiled for the kind of network in use."""

from __future__ import annotations

from collections.abc import Callable

from numba import types
from numba.extending import overload

from knucklebones_env.game.layout import Ints

from . import gated, relu
from .state import Inputs, Net, Workspace
from .tables import MatrixTable


class GatedNet(Net):
    """Its type selects the passes of gated.py, where a plain `Net` gets those of relu.py."""


def forward(net: Net, work: Workspace, inputs: Inputs, samples: Ints) -> int:
    """`ModelFree.outputs` up to its `_heads`, for one block from the start of `samples`.

    Fills `work.outputs` and `work.offsets`, and gives how many samples the block took.
    """
    raise NotImplementedError("Only kernels can call this.")


def backward(
    net: Net,
    work: Workspace,
    inputs: Inputs,
    samples: Ints,
    consistency: float,
    gradient: MatrixTable,
) -> None:
    """Backpropagate through the block that `forward` has just run, and add to `gradient`.

    The caller must first replace `work.outputs` by the loss's gradient with respect to them.
    `consistency` is the weight of one sample's consistency loss.
    """
    raise NotImplementedError("Only kernels can call this.")


def _dispatch(function: Callable[..., object]) -> None:
    @overload(function, strict=False, jit_options={"_nrt": False, "error_model": "numpy"})  # type: ignore[untyped-decorator]
    def choose(net: types.NamedTuple, *others: types.Type) -> object:
        return getattr(gated if net.instance_class is GatedNet else relu, function.__name__)


_dispatch(forward)
_dispatch(backward)
