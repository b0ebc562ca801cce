"""Agents in files: this package's exports, as safetensors or ONNX, and users' own ONNX files."""

from __future__ import annotations

from pathlib import Path

from ..files import stamp
from ..game.options import Rules
from ..networks.export import Export
from ..oversight import Origin
from .base import Opponent
from .exported import Exported, check_fit
from .external.objects import ExternalAgent
from .external.onnx_file import OnnxAgent, OnnxExport, OnnxFile
from .identity import file_fingerprint


def read_model(file: Path) -> OnnxFile | Export:
    return OnnxFile(file) if file.suffix.lower() == ".onnx" else Export.load(file)


def stored_agent(name: str, file: Path, rules: Rules, seed: int | None) -> Opponent:
    """Load the agent in `file`. Its fingerprint is the file's hash.

    It has none if the file changed while it was read, or keeps its weights in other files.
    """
    before = stamp(file)
    model = read_model(file)
    self_contained = isinstance(model, Export) or model.is_self_contained()
    # A run that is still training replaces its policy, so the hash is taken along with the read.
    sha256 = file_fingerprint(file) if self_contained else None
    sha256 = sha256 if stamp(file) == before else None
    agent: Opponent
    if isinstance(model, Export):
        agent = Exported(name, model, seed, sha256)
    else:
        check_fit(name, model.rules or rules, rules)
        model.check_inputs(rules)
        if model.rules:
            agent = Exported(name, OnnxExport(model, rules), seed, sha256)
        else:
            agent = ExternalAgent(OnnxAgent(model, rules), rules, name, seed, sha256)
    agent.origin |= Origin.of_file(file)
    return agent
