"""An export as an ONNX graph, traced from the same definition that NumPy and training run.

The weights are traced as inputs, and filled in by name afterwards. So one trace serves a whole run,
and an ONNX file can be read back to train from.
"""

from __future__ import annotations

import logging
import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from knucklebones_env.errors import InputError
from knucklebones_env.files import refuse_existing, write_bytes
from knucklebones_env.game.observation import Layout
from knucklebones_env.game.options import Rules
from knucklebones_env.networks.export import METADATA_KEY, Export, read_metadata
from knucklebones_env.networks.graph import GRAPH, MAX_BYTES, WEIGHT_INPUT
from knucklebones_env.networks.kinds.module import Module
from knucklebones_env.networks.kinds.pieces import PieceJudge

from .torch_ops import TorchOps

# From weights and observations, to logits and what `Architecture.with_critic` gives, or None.
Forward: TypeAlias = Callable[[dict[str, Tensor], Tensor], tuple[Tensor, Tensor | None]]
_OPSET = 18


class _Graph(torch.nn.Module):
    """The exported interface: masked logits, the greedy action, and its value from 0 to 1."""

    def __init__(self, forward: Forward, names: list[str]) -> None:
        super().__init__()
        self._forward, self._names = forward, names

    def forward(
        self, observation: Tensor, action_mask: Tensor, weights: list[Tensor]
    ) -> tuple[Tensor, ...]:
        logits, values = self._forward(dict(zip(self._names, weights, strict=True)), observation)
        masked = logits.masked_fill(action_mask.long() == 0, -1e30)  # old runtimes lack int8's ==
        action = masked.argmax(1)
        if values is None:
            return masked, action
        value = values.expand_as(logits).gather(1, action[:, None])[:, 0]
        return masked, action, ((value + 1) / 2).clamp(0, 1)


def trace(forward: Forward, weights: Mapping[str, NDArray[np.generic]], rules: Rules) -> bytes:
    """The graph of `forward`, as docs/formats.md has it, but with an input for each weight."""
    graph = _Graph(forward, list(weights)).eval()
    observations = torch.zeros(5, Layout.of(rules).size)
    masks = torch.ones(5, rules.actions, dtype=torch.int8)
    example = observations, masks, [torch.tensor(weight) for weight in weights.values()]
    outputs = graph(*example)  # makes any constants now, as real tensors and not as stand-ins
    exporter = logging.getLogger("torch.onnx")
    level = exporter.level
    exporter.setLevel(logging.ERROR)  # it remarks on packages that these graphs do not need
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                graph,
                example,
                input_names=["observation", "action_mask", *(WEIGHT_INPUT + n for n in weights)],
                output_names=["logits", "action", "value"][: len(outputs)],
                dynamic_shapes=({0: "batch"}, {0: "batch"}, [{} for _ in weights]),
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
    del model.graph.metadata_props[:]
    serialized: bytes = model.SerializeToString()
    return serialized


def _graph_of(export: Export) -> bytes:
    architecture, ops = export.architecture, TorchOps({}, torch.device("cpu"))
    if isinstance(architecture, Module):
        return export.weights[GRAPH].tobytes()
    if isinstance(architecture, PieceJudge):
        raise InputError(
            "A judge network plays out each move by the rules, which ONNX cannot hold. "
            "Export it as .safetensors, which also runs without torch."
        )

    def forward(weights: dict[str, Tensor], observations: Tensor) -> tuple[Tensor, Tensor | None]:
        if export.has_critic:
            return architecture.with_critic(ops.on(weights), export.rules, observations)
        return architecture.logits(ops.on(weights), export.rules, observations), None

    return trace(forward, export.weights, export.rules)


def write_onnx(export: Export, path: Path, *, force: bool = False) -> None:
    """Write a standalone ONNX file, whose inputs are `observation` and `action_mask`."""
    import onnx

    refuse_existing(path, force=force)
    model = onnx.load_from_string(_graph_of(export))
    del model.graph.input[2:]
    for name, weight in export.weights.items():
        if name != GRAPH:
            model.graph.initializer.append(
                onnx.numpy_helper.from_array(weight, WEIGHT_INPUT + name)
            )
    model.metadata_props.add(key=METADATA_KEY, value=export.metadata())
    write_bytes(path, model.SerializeToString(), force=force)


def read_onnx(path: Path) -> Export:
    """The weights in a file from `write_onnx`, to train from. A module comes without its graph."""
    import onnx
    from google.protobuf.message import DecodeError

    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES >> 20} MiB for an agent.")
    try:
        model = onnx.load_from_string(path.read_bytes())
        rules, metadata = read_metadata(
            {entry.key: entry.value for entry in model.metadata_props}.get(METADATA_KEY), path
        )
        weights = {
            stored.name.removeprefix(WEIGHT_INPUT): np.array(onnx.numpy_helper.to_array(stored))
            for stored in model.graph.initializer
            if stored.name.startswith(WEIGHT_INPUT) and not stored.external_data
        }
    except InputError:
        raise
    except (DecodeError, ValueError, TypeError, KeyError):
        raise InputError(
            f"{path} is cut off, damaged or not an ONNX file. Export it again."
        ) from None
    if not weights:
        raise InputError(
            f"{path} is from a version that did not name its weights, so nothing can start from "
            "it. Give the run folder or the safetensors file that it was made from."
        )
    export, origin = Export.from_parts(rules, metadata, weights, path), metadata.get("origin")
    return replace(export, origin=origin if isinstance(origin, dict) else {})
