"""An export as an ONNX graph, traced from the same definition that NumPy and training run."""

from __future__ import annotations

import logging
import warnings
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from knucklebones_env.files import write_bytes
from knucklebones_env.game.observation import Layout
from knucklebones_env.networks.export import METADATA_KEY, Export

from .torch_ops import TorchOps

_OPSET = 18


class _Graph(torch.nn.Module):
    def __init__(self, export: Export) -> None:
        super().__init__()
        self._export = export
        weights = {name: torch.from_numpy(np.array(w)) for name, w in export.weights.items()}
        self._ops = TorchOps(weights, torch.device("cpu"))

    def forward(self, observation: Tensor, action_mask: Tensor) -> tuple[Tensor, Tensor]:
        logits = self._export.architecture.forward(self._ops, self._export.rules, observation)[0]
        masked = logits.masked_fill(action_mask == 0, -1e30)
        return masked, masked.argmax(1)


def write_onnx(export: Export, path: Path) -> None:
    rules, graph = export.rules, _Graph(export).eval()
    example = torch.zeros(5, Layout.of(rules).size), torch.ones(5, rules.actions, dtype=torch.int8)
    graph(*example)  # makes the constants now, as real tensors and not as the tracer's stand-ins
    exporter = logging.getLogger("torch.onnx")
    level = exporter.level
    exporter.setLevel(logging.ERROR)  # it remarks on packages that these graphs do not need
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                graph,
                example,
                input_names=["observation", "action_mask"],
                output_names=["logits", "action"],
                dynamic_shapes=({0: "batch"}, {0: "batch"}),
                opset_version=_OPSET,
                dynamo=True,
                verbose=False,
            )
    finally:
        exporter.setLevel(level)
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:  # these hold stack traces, with paths from this machine
        del node.metadata_props[:]
    model.metadata_props.add(key=METADATA_KEY, value=export.metadata())
    write_bytes(path, model.SerializeToString())
