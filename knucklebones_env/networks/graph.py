"""Runs an export of the kind `module`: a user's own network, kept as an ONNX graph.

The graph takes the weights as inputs, so training traces it once, and each export is a copy of the
weights beside the same graph.
"""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError, require_extra
from ..game.layout import Flags, Floats

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

GRAPH = "graph"  # the name, among the weights, of the graph's bytes
WEIGHT_INPUT = "weights/"  # the graph's input for a weight is this prefix and its name
MAX_BYTES = 256 * 2**20  # the largest network of a user's own


def open_session(model: bytes | str) -> InferenceSession:
    """A quiet onnxruntime session on one thread of the CPU, for a graph's bytes or its path."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


@functools.lru_cache(maxsize=16)
def _session(graph: bytes) -> tuple[InferenceSession, list[str]]:
    session = open_session(graph)
    return session, [given.name for given in session.get_inputs()]


def run_graph(
    weights: Mapping[str, NDArray[np.generic]], observations: Floats, masks: Flags
) -> tuple[Floats, Floats | None]:
    """Masked logits [batch, action], and the mover's expected score [batch] or else None."""
    require_extra("onnx", "Running a network of your own", "onnxruntime")
    feed = {WEIGHT_INPUT + name: weight for name, weight in weights.items()}
    feed["observation"] = np.ascontiguousarray(observations, np.float32)
    feed["action_mask"] = np.ascontiguousarray(masks, np.int8)
    try:
        session, inputs = _session(weights[GRAPH].tobytes())
        logits, _, *values = session.run(None, {name: feed[name] for name in inputs})
        logits = logits.reshape(masks.shape)
        return logits, values[0].reshape(len(masks)) if values else None
    except Exception as error:  # onnxruntime's errors share no narrower base
        raise InputError(
            f"This network's ONNX graph does not run on a batch of {len(masks)}: "
            f"{str(error)[:400].strip()}. Check that its forward() takes a batch of any size."
        ) from None
