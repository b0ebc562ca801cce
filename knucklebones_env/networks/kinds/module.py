"""The `module` kind: a user's own torch network, which an export holds as an ONNX graph."""

from __future__ import annotations

from collections.abc import Mapping

from ...game.layout import Flags, Floats
from ...game.options import Rules
from ..architecture import Architecture
from ..graph import run_graph
from ..ops import Shape


class Module(Architecture, name="module"):
    """It has no forward pass in `Ops`: torch trains the module itself, and graph.py plays it."""

    depth, default_hidden = (0, 0), ()
    flat, optional_critic = None, True

    def shapes(self, rules: Rules) -> dict[str, Shape]:
        """None are fixed: the graph says which weights it takes."""
        return {}

    def play(
        self,
        weights: Mapping[str, Floats],
        rules: Rules,
        observations: Floats,
        legal: Flags,
        *,
        critic: bool,
    ) -> tuple[Floats, Floats | None]:
        return run_graph(weights, observations, legal)
