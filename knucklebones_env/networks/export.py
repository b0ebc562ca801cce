"""The export format: safetensors, with JSON metadata under the key `knucklebones`."""

from __future__ import annotations

import json
import math
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from ..errors import InputError, brief, refuse_newer, require_extra
from ..files import PathLike, write_bytes
from ..game import observation
from ..game.layout import Flags, Floats, Masks
from ..game.options import RuleOptions, Rules
from ..machine import keep_freed_memory
from .architecture import Architecture
from .graph import GRAPH, MAX_BYTES, run_graph
from .kinds.module import Module
from .ops import Shape

FORMAT_VERSION = 2
METADATA_KEY = "knucklebones"
POLICY_FILE = "policy.safetensors"  # its name in a run folder
_RESUME = "resume/"  # names under this are a checkpoint's training state, which playing ignores
_MAX_HEADER = 2**20
_CHUNK = 512  # observations at a time, so that a layer's output stays in the processor's cache


class Metadata(TypedDict):
    """The JSON that an export is written with. docs/formats.md describes it."""

    format: int
    observation: int  # the version of the observation's layout
    rules: RuleOptions
    architecture: dict[str, object]  # the fields of `Architecture`
    origin: dict[str, object]
    checksums: dict[str, int]  # of `weights`, `resume`, and any `graph`


@dataclass(frozen=True, eq=False)
class Export:
    """A trained network, the rules that it plays, and where it came from.

    `origin` is free-form JSON, which nothing checks on loading. A training run writes its `config`,
    `steps` and `version` there, and whether the `answer_key` or the rules (`uses_rules`) went into
    it. `resume` holds a checkpoint's training state, and is empty in any other export.
    """

    rules: Rules
    architecture: Architecture
    weights: dict[str, Floats]
    origin: dict[str, Any] = field(default_factory=dict)
    resume: dict[str, NDArray[Any]] = field(default_factory=dict)

    def logits(self, observations: Floats) -> Floats:
        """[batch, action], unmasked. The policy's move is the legal action with the highest."""
        all_legal = np.ones((len(observations), self.rules.actions), np.bool_)
        return self._run(observations, all_legal, critic=False)[0]

    @property
    def has_critic(self) -> bool:
        return self.architecture.has_critic

    def values(self, observations: Floats, masks: Masks) -> Floats:
        """[batch]: the mover's expected score by the critic, from 0 to 1. NaN with no legal move.

        A critic that values each move gives the value of the one that the policy picks.
        """
        return self.logits_and_values(observations, masks)[1]

    def logits_and_values(self, observations: Floats, masks: Masks) -> tuple[Floats, Floats]:
        """Both, from one pass through the network. A masked action's logit means nothing."""
        if not self.has_critic:
            raise InputError(
                "This export holds a policy and no critic. Use one from a newer run, or add a "
                "critic by training from it: knucklebones train CONFIG start_from=FILE."
            )
        logits, scores = self._run(observations, legal := np.asarray(masks) != 0, critic=True)
        return logits, np.where(legal.any(axis=1), scores.clip(0, 1), np.float32("nan"))

    def _run(self, observations: Floats, legal: Flags, *, critic: bool) -> tuple[Floats, Floats]:
        if len(observations) >= _CHUNK:
            keep_freed_memory()
        logits, scores = np.empty(legal.shape, np.float32), np.empty(len(legal), np.float32)
        for at in range(0, len(observations), _CHUNK):
            part = slice(at, at + _CHUNK)
            logits[part], scores[part] = self.architecture.play(
                self.weights, self.rules, np.asarray(observations[part]), legal[part], critic=critic
            )
        return logits, scores

    def _parts(self) -> dict[str, Mapping[str, NDArray[np.generic]]]:
        """The groups of arrays that have a checksum. An ONNX file has the `weights` alone."""
        weights = {name: array for name, array in self.weights.items() if name != GRAPH}
        graph = {GRAPH: {GRAPH: self.weights[GRAPH]}} if GRAPH in self.weights else {}
        return {"weights": weights, "resume": self.resume, **graph}

    def metadata(self) -> str:
        """The `Metadata` as JSON text, which an ONNX export carries too."""
        metadata: Metadata = {
            "format": FORMAT_VERSION,
            "observation": observation.VERSION,
            "rules": self.rules.options(),
            "architecture": asdict(self.architecture),
            "origin": self.origin,
            "checksums": {name: _checksum(arrays) for name, arrays in self._parts().items()},
        }
        return json.dumps(metadata)

    def save(self, path: PathLike, *, force: bool = False) -> None:
        write_bytes(path, self.to_bytes(), force=force)

    def to_bytes(self) -> bytes:
        arrays = self.weights | {_RESUME + name: array for name, array in self.resume.items()}
        arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
        return safetensors.numpy.save(arrays, {METADATA_KEY: self.metadata()})

    @classmethod
    def load(cls, path: PathLike, *, resume: bool = False) -> Export:
        """Read an exported file or a run folder's policy. `resume` reads training state too.

        A file that is damaged, of a newer format, or no export at all raises InputError.
        """
        file = policy_file(Path(path))
        _check_container(file)
        try:
            with safetensors.safe_open(file, "numpy") as stored:
                rules, metadata = read_metadata((stored.metadata() or {}).get(METADATA_KEY), file)
                architecture, weights = _read_network(stored, rules, metadata, file)
                names = [name for name in stored.keys() if resume and name.startswith(_RESUME)]  # noqa: SIM118
                state = {name.removeprefix(_RESUME): stored.get_tensor(name) for name in names}
        except safetensors.SafetensorError as error:
            raise _damaged(file, f"it is cut off or altered ({error})") from None
        except (TypeError, AttributeError) as error:  # a type that NumPy lacks
            raise _damaged(file, f"an array is unreadable ({error})") from None
        is_module = isinstance(architecture, Module)  # whose buffers may well hold an infinity
        if not is_module and not all(np.isfinite(array).all() for array in weights.values()):
            raise _damaged(file, "some of its weights are not finite numbers")
        checksums, origin = metadata.get("checksums"), metadata.get("origin")
        export = cls(
            rules, architecture, weights, origin if isinstance(origin, dict) else {}, state
        )
        parts = {name: part for name, part in export._parts().items() if resume or name != "resume"}
        if not isinstance(checksums, dict) or any(
            checksums.get(k) != _checksum(v) for k, v in parts.items()
        ):
            raise _damaged(file, "its checksum does not match")
        if is_module:
            _check_graph(export, file)
        return export

    @classmethod
    def from_parts(
        cls, rules: Rules, metadata: Mapping[str, object], weights: dict[str, Floats], file: Path
    ) -> Export:
        """Build an export from an ONNX file's weights and metadata, and verify the checksum."""
        architecture, checksums = (
            _read_architecture(rules, metadata, file)[0],
            metadata.get("checksums"),
        )
        if not isinstance(checksums, dict) or checksums.get("weights") != _checksum(weights):
            raise _damaged(file, "its checksum does not match")
        return cls(rules, architecture, weights)


def _check_graph(export: Export, file: Path) -> None:
    """Run a `module` export once, so that a broken graph fails on loading and not in a game."""
    require_extra("onnx", f"The network in {file}", "onnxruntime")
    blank = np.zeros((2, observation.Layout.of(export.rules).size), np.float32)
    try:
        values = run_graph(export.weights, blank, np.ones((2, export.rules.actions), np.int8))[1]
    except InputError as error:
        raise _damaged(file, f"its graph does not run ({error})") from None
    if export.has_critic and values is None:
        raise _damaged(file, "its graph has no critic")


def _checksum(arrays: Mapping[str, NDArray[np.generic]]) -> int:
    total = 0
    for name in sorted(arrays):
        total = zlib.crc32(name.encode() + arrays[name].tobytes(), total)
    return total


def _read_architecture(
    rules: Rules, metadata: Mapping[str, Any], file: Path
) -> tuple[Architecture, dict[str, Shape]]:
    try:
        architecture = Architecture(**metadata["architecture"])
        return architecture, architecture.shapes(rules)
    except (KeyError, TypeError, InputError) as error:
        raise _damaged(file, f"its architecture is unusable: {error}") from None


def _read_network(
    stored: Any, rules: Rules, metadata: Mapping[str, object], file: Path
) -> tuple[Architecture, dict[str, Floats]]:
    """No weight is read until every one has the shape that the architecture asks for."""
    architecture, shapes = _read_architecture(rules, metadata, file)
    names = {name for name in stored.keys() if not name.startswith(_RESUME)}  # noqa: SIM118
    if isinstance(architecture, Module):
        if sum(math.prod(stored.get_slice(name).get_shape()) for name in names) > MAX_BYTES // 4:
            raise InputError(f"{file} is over the limit of {MAX_BYTES >> 20} MiB for an agent.")
        return architecture, {name: stored.get_tensor(name) for name in sorted(names)}
    for name in sorted({*names, *shapes}):
        part = stored.get_slice(name) if name in names else None
        if not part or (part.get_dtype(), tuple(part.get_shape())) != ("F32", shapes.get(name)):
            raise _damaged(file, f"the weight {brief(name)} does not fit its architecture")
    return architecture, {name: stored.get_tensor(name) for name in shapes}


def policy_file(path: Path) -> Path:
    """`path` itself, or the policy inside it if it is a run folder."""
    if not path.is_dir():
        return path
    if not (path / POLICY_FILE).is_file():
        raise InputError(
            f"The folder {path} has no {POLICY_FILE}. Give the --out folder of a training run, "
            "a benchmarked config's DIR/TASK/seed-N, or an exported file. An agent that you saved "
            "in your own way plays as module:attribute."
        )
    return path / POLICY_FILE


def export_suffix(path: Path) -> str:
    """The format that a file to be written asks for by its name."""
    if path.suffix.lower() not in (".safetensors", ".onnx"):
        raise InputError(f"{path} names no export format. End it with .safetensors or .onnx.")
    return path.suffix.lower()


def read_metadata(text: str | None, file: Path) -> tuple[Rules, dict[str, Any]]:
    """Parse an export's `Metadata`, and its rules. Only those and the versions are checked."""
    if text is None:
        raise InputError(
            f"{file} is not a Knucklebones export: it has no '{METADATA_KEY}' metadata. "
            "Make one with `knucklebones export`."
        )
    try:
        metadata = json.loads(text)
        versions = metadata["format"] + 0, metadata["observation"] + 0
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise _damaged(file, f"its metadata is unreadable: {error}") from None
    refuse_newer(file, versions[0], FORMAT_VERSION, "export")
    refuse_newer(file, versions[1], observation.VERSION, "observation")
    try:
        return Rules.from_options(metadata["rules"]), metadata
    except (ValueError, KeyError, TypeError) as error:
        raise _damaged(file, f"its metadata is unreadable: {error}") from None


def _damaged(file: Path, cause: str) -> InputError:
    return InputError(f"{file} is damaged: {cause.rstrip('.')}. Copy or export it again.")


def _check_container(file: Path) -> None:
    """Refuse a file that is not safetensors, with a better message than that library gives."""
    if not file.is_file():
        raise InputError(f"There is no file or folder {file}. Check the path.")
    with file.open("rb") as stream:
        head = stream.read(9)
    if head.startswith(b"PK\x03\x04"):
        raise InputError(
            f"{file} is a zip archive, such as Stable-Baselines3 saves. Opening one runs the code "
            "in its pickles, so it is never loaded here. If you trust it, export it in Python: "
            "knucklebones_training.export_policy(MaskablePPO.load(path), 'policy.safetensors')."
        )
    if len(head) < 9:
        raise _damaged(file, "it is cut off")
    if head[8:] != b"{":
        raise InputError(
            f"{file} is not a Knucklebones export. Give a .safetensors or .onnx file from "
            "`knucklebones export`, or a run folder."
        )
    if int.from_bytes(head[:8], "little") > _MAX_HEADER:
        raise InputError(
            f"{file} has a header over the limit of {_MAX_HEADER >> 20} MiB for an export. "
            "Is it the right file?"
        )
