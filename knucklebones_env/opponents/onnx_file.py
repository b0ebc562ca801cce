"""An ONNX file as an agent, run by onnxruntime. docs/formats.md gives the signature."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError, require_extra
from ..game.observation import Layout
from ..game.options import Rules
from ..game.state import Floats, Ints, Masks
from ..networks.export import METADATA_KEY, read_metadata
from .exported import check_fit

MAX_BYTES = 256 * 2**20
_MASK_TYPES = {
    "tensor(bool)": np.bool_,
    "tensor(int8)": np.int8,
    "tensor(uint8)": np.uint8,
    "tensor(int32)": np.int32,
    "tensor(int64)": np.int64,
    "tensor(float)": np.float32,
}


class OnnxAgent:
    """Takes observations, and masks if it has a second input. Gives logits or actions first."""

    def __init__(self, file: Path, rules: Rules) -> None:
        require_extra("onnx", "Running an ONNX file", "onnxruntime")
        import onnxruntime

        self._file, self._rules = file, rules
        if file.stat().st_size > MAX_BYTES:
            raise InputError(f"{file} is over the limit of {MAX_BYTES >> 20} MiB for an agent.")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        try:
            self._session = onnxruntime.InferenceSession(
                str(file), options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise InputError(
                f"{file} is cut off, damaged or not an ONNX file ({error}). Export it again."
            ) from None

        metadata = self._session.get_modelmeta().custom_metadata_map.get(METADATA_KEY)
        if metadata is not None:
            check_fit(str(file), read_metadata(metadata, file)[0], rules)
        self._inputs = self._session.get_inputs()
        size, shapes = Layout.of(rules).size, [given.shape for given in self._inputs]
        if len(shapes) not in (1, 2) or len(shapes[0]) != 2 or shapes[0][1] != size:
            raise InputError(
                f"{file} takes inputs of shape {shapes}, but the rules '{rules}' give observations "
                f"[batch, {size}] and optional masks [batch, {rules.actions}]. "
                "Pass the rule options that it was trained under."
            )

    def act_batch(self, observations: Floats, masks: Masks) -> Ints:
        if self._inputs[0].shape[0] == 1 and len(observations) > 1:  # traced with a fixed batch
            pairs = zip(observations[:, None], masks[:, None], strict=True)
            return np.concatenate([self.act_batch(*pair) for pair in pairs])
        feed: dict[str, Any] = {self._inputs[0].name: observations}
        for given in self._inputs[1:]:
            feed[given.name] = masks.astype(_MASK_TYPES.get(given.type, np.float32))
        answer = self._session.run(None, feed)[0]
        if answer.shape == masks.shape:
            answer = np.where(masks, np.nan_to_num(answer), -np.inf).argmax(axis=1)
        actions: Ints = answer.reshape(len(observations))
        return actions

    def __reduce__(self) -> tuple[Any, ...]:
        return OnnxAgent, (self._file, self._rules)
