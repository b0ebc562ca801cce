"""The export format: safetensors, with JSON metadata under the key `knucklebones`."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from ..errors import InputError, brief
from ..files import PathLike, write_bytes
from ..game import observation
from ..game.options import Rules
from ..game.state import Floats
from .architecture import Architecture
from .ops import NumpyOps

FORMAT_VERSION = 1
METADATA_KEY = "knucklebones"
POLICY_FILE = "policy.safetensors"  # its name in a run folder
MAX_BYTES = 256 * 2**20
_MAX_HEADER = 2**20
_CHUNK = 1024  # observations at a time, so that a layer's output stays in the processor's cache


@dataclass(frozen=True, eq=False)
class Export:
    """A trained network, the rules that it plays, and where it came from."""

    rules: Rules
    architecture: Architecture
    weights: dict[str, Floats]
    origin: dict[str, Any] = field(default_factory=dict)

    def logits(self, observations: Floats) -> Floats:
        """[batch, action], unmasked. The policy's move is the legal action with the highest."""
        ops = NumpyOps(self.weights)
        out = np.empty((len(observations), self.rules.actions), np.float32)
        for at in range(0, len(observations), _CHUNK):
            chunk = observations[at : at + _CHUNK]
            out[at : at + _CHUNK] = self.architecture.forward(ops, self.rules, chunk)[0]
        return out

    def metadata(self) -> str:
        return json.dumps(
            {
                "format": FORMAT_VERSION,
                "observation": observation.VERSION,
                "rules": self.rules.options(),
                "architecture": asdict(self.architecture),
                "origin": self.origin,
            }
        )

    def save(self, path: PathLike) -> None:
        weights = {name: np.ascontiguousarray(array) for name, array in self.weights.items()}
        write_bytes(path, safetensors.numpy.save(weights, {METADATA_KEY: self.metadata()}))

    @classmethod
    def load(cls, path: PathLike) -> Export:
        """Read an exported file, or the policy of a run folder."""
        file = policy_file(Path(path))
        _check_container(file)
        try:
            with safetensors.safe_open(file, "numpy") as stored:
                rules, metadata = read_metadata((stored.metadata() or {}).get(METADATA_KEY), file)
                try:
                    architecture = Architecture(**metadata["architecture"])
                    shapes = architecture.shapes(rules)
                except (KeyError, TypeError, InputError) as error:
                    raise _damaged(file, f"its architecture is unusable: {error}") from None
                names = stored.keys()
                for name in sorted({*names, *shapes}):
                    part = stored.get_slice(name) if name in names else None
                    found = part and (part.get_dtype(), tuple(part.get_shape()))
                    if found != ("F32", shapes.get(name)):
                        raise _damaged(file, f"weight {brief(name)} does not fit its architecture")
                weights = {name: stored.get_tensor(name) for name in shapes}
        except safetensors.SafetensorError as error:
            raise _damaged(file, f"it is cut off or altered ({error})") from None
        if not all(np.isfinite(array).all() for array in weights.values()):
            raise _damaged(file, "some of its weights are not finite numbers")
        origin = metadata.get("origin")
        return cls(rules, architecture, weights, origin if isinstance(origin, dict) else {})


def policy_file(path: Path) -> Path:
    """`path` itself, or the policy inside it if it is a run folder."""
    if not path.is_dir():
        return path
    if not (path / POLICY_FILE).is_file():
        raise InputError(
            f"The folder {path} has no {POLICY_FILE}. Give the --out folder of a training run, "
            "or an exported file."
        )
    return path / POLICY_FILE


def read_metadata(text: str | None, file: Path) -> tuple[Rules, dict[str, Any]]:
    """Check the versions in an export's metadata, and read its rules."""
    if text is None:
        raise InputError(
            f"{file} is not a Knucklebones export: it has no '{METADATA_KEY}' metadata. "
            "Make one with `knucklebones export`."
        )
    try:
        metadata = json.loads(text)
        newer = metadata["format"] > FORMAT_VERSION or metadata["observation"] > observation.VERSION
        if not newer:
            return Rules.from_options(metadata["rules"]), metadata
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise _damaged(file, f"its metadata is unreadable: {error}") from None
    raise InputError(
        f"{file} has a newer format (export {metadata['format']}, observation "
        f"{metadata['observation']}) than this version reads. Upgrade knucklebones-env."
    )


def _damaged(file: Path, cause: str) -> InputError:
    return InputError(f"{file} is damaged: {cause.rstrip('.')}. Copy or export it again.")


def _check_container(file: Path) -> None:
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
    if file.stat().st_size > MAX_BYTES or int.from_bytes(head[:8], "little") > _MAX_HEADER:
        raise InputError(
            f"{file} is over the limit for an export ({MAX_BYTES >> 20} MiB, with a header of "
            f"{_MAX_HEADER >> 20} MiB). Is it the right file?"
        )
