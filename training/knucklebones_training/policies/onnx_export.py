"""An export as an ONNX graph, traced from the same definition that NumPy and training run."""

from __future__ import annotations

import logging
import warnings
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from knucklebones_env.errors import InputError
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

    def forward(self, observation: Tensor, action_mask: Tensor) -> tuple[Tensor, ...]:
        architecture, rules = self._export.architecture, self._export.rules
        run = architecture.with_critic if architecture.has_critic else architecture.forward
        logits, rewards = run(self._ops, rules, observation)
        masked = logits.masked_fill(action_mask.long() == 0, -1e30)  # old runtimes lack int8's ==
        action = masked.argmax(1)
        if not architecture.has_critic:
            return masked, action
        reward = rewards.expand_as(logits).gather(1, action[:, None])[:, 0]
        return masked, action, ((reward + 1) / 2).clamp(0, 1)


def write_onnx(export: Export, path: Path) -> None:
    if export.architecture.kind == "judge":
        raise InputError(
            "A judge network plays out each move by the rules, which ONNX cannot hold. "
            "Export it as .safetensors, which also runs without torch."
        )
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
                output_names=["logits", "action", "value"][: 2 + export.has_critic],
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
