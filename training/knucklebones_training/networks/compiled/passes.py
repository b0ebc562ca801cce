"""`forward` and `backward` for kernels to call, each compiled for the kind of network in use."""

from __future__ import annotations

from typing import Any

from numba.extending import overload

from knucklebones_env.game.layout import Ints

from . import gated, relu
from .state import Inputs, Net, Work
from .tables import Table


class GatedNet(Net):
    """Its type selects the passes of gated.py, where a plain `Net` gets those of relu.py."""


def forward(net: Net, work: Work, inputs: Inputs, picks: Ints) -> int:
    """Fill `work.outputs` for a block of samples from the start of `picks`, and give its size."""
    raise NotImplementedError("Only kernels can call this.")


def backward(
    net: Net, work: Work, inputs: Inputs, picks: Ints, consistency: float, gradient: Table
) -> None:
    """Add to `gradient`, once the outputs of the block `picks` have been replaced by theirs.

    `consistency` is the weight of one sample's consistency loss.
    """
    raise NotImplementedError("Only kernels can call this.")


def _dispatch(function: Any) -> None:
    @overload(function, strict=False, jit_options={"_nrt": False, "error_model": "numpy"})  # type: ignore[untyped-decorator]
    def choose(net: Any, *others: Any) -> Any:
        return getattr(gated if net.instance_class is GatedNet else relu, function.__name__)


_dispatch(forward)
_dispatch(backward)
