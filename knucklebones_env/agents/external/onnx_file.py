"""ONNX files as agents, run by onnxruntime. docs/formats.md gives the signature."""

from __future__ import annotations

from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError, require_extra
from ...game.layout import Floats, Masks
from ...game.observation import Layout
from ...game.options import Rules
from ...networks.architecture import Architecture
from ...networks.export import METADATA_KEY, read_metadata
from ...networks.graph import MAX_BYTES, open_session
from ..choices import Probs, softmax
from .probe import probe_games

_Number = TypeVar("_Number", bound=np.number)
_CHUNK = 1024
_VALUE = "value"
_NO_STATE = (
    "No recurrent state is passed. Export a network without one, since an observation shows the "
    "whole game."
)
_MASK_TYPES = {
    "tensor(bool)": np.bool_,
    "tensor(int8)": np.int8,
    "tensor(uint8)": np.uint8,
    "tensor(int32)": np.int32,
    "tensor(int64)": np.int64,
    "tensor(float)": np.float32,
}


class OnnxFile:
    """An onnxruntime session that takes observations, and masks if it has a second input.

    `rules` and `metadata` are set for this package's exports. For a user's own file they are None
    and empty.
    """

    def __init__(self, file: Path) -> None:
        require_extra("onnx", "Running an ONNX file", "onnxruntime")
        self.file = file
        if file.stat().st_size > MAX_BYTES:
            raise InputError(f"{file} is over the limit of {MAX_BYTES >> 20} MiB for an agent.")
        try:
            self._session = open_session(str(file))
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise InputError(
                f"{file} is cut off, damaged or not an ONNX file ({error}). Export it again."
            ) from None
        metadata = self._session.get_modelmeta().custom_metadata_map.get(METADATA_KEY)
        self.rules: Rules | None = None
        self.metadata: dict[str, Any] = {}
        if metadata is not None:
            self.rules, self.metadata = read_metadata(metadata, file)
        self._inputs = self._session.get_inputs()
        self._outputs = [output.name for output in self._session.get_outputs()]
        self.has_critic = _VALUE in self._outputs[1:]

    def check_inputs(self, rules: Rules) -> None:
        """Refuse a file whose inputs do not fit the observations and masks of `rules`."""
        size, shapes = Layout.of(rules).size, [given.shape for given in self._inputs]
        if len(shapes) > 2:
            raise InputError(
                f"{self.file} has {len(shapes)} inputs, but an agent has two at most: the first is "
                f"given observations, and the second the action masks. {_NO_STATE}"
            )
        if not shapes or len(shapes[0]) != 2 or shapes[0][1] != size:
            raise InputError(
                f"{self.file} takes inputs of shape {shapes}, but the rules '{rules}' give "
                f"observations [batch, {size}] and optional masks [batch, {rules.actions}]. "
                "Pass the rule options that it was trained under."
            )
        if len(shapes) == 2 and not _may_be_masks(shapes[1], rules):
            raise InputError(
                f"The second input of {self.file}, {self._inputs[1].name!r}, has the shape "
                f"{shapes[1]}, but a second input is given the action masks, [batch, "
                f"{rules.actions}]. {_NO_STATE}"
            )

    def is_self_contained(self) -> bool:
        """Whether all its weights are inside the file, so that its hash covers them.

        ONNX names an external data file under the key `location`. This looks for that key's
        protobuf bytes.
        """
        return b"\x0a\x08location" not in self.file.read_bytes()

    def run(
        self, observations: Floats, masks: Masks, output: str | None = None
    ) -> NDArray[np.number]:
        """Run a batch of any size, and return the output named `output`, or else the first."""
        # A file that was traced with a fixed batch has a number there, and otherwise a name.
        fixed_batch = self._inputs[0].shape[0] if isinstance(self._inputs[0].shape[0], int) else 0
        size, parts = fixed_batch or _CHUNK, []
        for at in range(0, len(observations), size):
            count = min(size, len(observations) - at)
            rows = (
                at + np.arange(fixed_batch or count) % count
            )  # a short batch is filled with repeats
            feed: dict[str, NDArray[np.generic]] = {self._inputs[0].name: observations[rows]}
            for given in self._inputs[1:]:
                feed[given.name] = masks[rows].astype(_MASK_TYPES.get(given.type, np.float32))
            try:
                result = self._session.run([output or self._outputs[0]], feed)[0]
            except Exception as error:
                given_masks = ", and its second the action masks" * (len(feed) > 1)
                raise InputError(
                    f"{self.file} did not run ({error}). Its first input is given float32 "
                    f"observations{given_masks}. Export it to take those."
                ) from None
            parts.append(np.atleast_1d(result)[: count if count < fixed_batch else None])
        return np.concatenate(parts) if parts else np.zeros(0, np.float32)

    def __reduce__(self) -> tuple[type[OnnxFile], tuple[Path]]:
        return OnnxFile, (self.file,)


class OnnxExport:
    """An ONNX file that this package exported, behind the interface of `Export`."""

    def __init__(self, model: OnnxFile, rules: Rules) -> None:
        self._model, self.rules, self.has_critic = model, rules, model.has_critic
        try:
            self.architecture = Architecture(**model.metadata["architecture"])
            self.origin: dict[str, object] = dict(model.metadata["origin"])
        except (KeyError, TypeError, ValueError):
            raise InputError(f"{model.file} has damaged metadata. Export it again.") from None

    def logits(self, observations: Floats) -> Floats:
        all_legal = np.ones((len(observations), self.rules.actions), np.int8)
        logits = self._model.run(observations, all_legal).reshape(all_legal.shape)
        return logits.astype(np.float32, copy=False)

    def values(self, observations: Floats, masks: Masks) -> Floats:
        return self._model.run(observations, masks, _VALUE).astype(np.float32, copy=False)

    def logits_and_values(self, observations: Floats, masks: Masks) -> tuple[Floats, Floats]:
        return self.logits(observations), self.values(observations, masks)


class OnnxAgent:
    """A user's own ONNX file, with the methods that `ExternalAgent` looks for.

    Its first output is the action, or a score for each action. Scores count as probabilities if
    they are non-negative and sum to 1 on some trial positions, and otherwise as logits.
    """

    def __init__(self, model: OnnxFile, rules: Rules) -> None:
        self._model = model
        observations, masks = probe_games(rules).observe()
        probe_output = model.run(observations[:_CHUNK], masks[:_CHUNK])
        if probe_output.shape[1:] == (rules.actions,):
            self._gives_logits = probe_output.min() < 0 or not np.allclose(
                probe_output.sum(axis=1), 1, atol=1e-3
            )
            self.probabilities = self._probabilities
        if model.has_critic:
            self.values = self._values

    def act_batch(self, observations: Floats, masks: Masks) -> NDArray[np.number]:
        result = self._model.run(observations, masks)
        return _masked(result, masks).argmax(axis=1) if result.shape == masks.shape else result

    def _probabilities(self, observations: Floats, masks: Masks) -> Probs:
        scores = self._model.run(observations, masks).astype(np.float64)
        logits = scores if self._gives_logits else np.log(np.maximum(scores, 1e-300))
        return softmax(_masked(logits, masks))

    def _values(self, observations: Floats, masks: Masks) -> NDArray[np.number]:
        return self._model.run(observations, masks, _VALUE)


def _may_be_masks(shape: list[int | str | None], rules: Rules) -> bool:
    """Whether an input of this shape can take masks. A dynamic axis is a name, or None."""
    return len(shape) == 2 and (shape[1] == rules.actions or not isinstance(shape[1], int))


def _masked(scores: NDArray[_Number], masks: Masks) -> NDArray[_Number]:
    if np.isnan(scores[masks != 0]).any():
        raise ValueError("its score for a legal action is NaN")
    return np.where(masks, np.nan_to_num(scores), -np.inf)
