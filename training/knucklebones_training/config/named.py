"""The agents that a config names: its opponents, and the export that it starts from.

A word that is both a shipped name and a path is refused when the config is loaded. So in a resolved
config a shipped name always means the shipped agent, whatever folders have been made since.
"""

from __future__ import annotations

import os
from pathlib import Path

from knucklebones_env.agents.base import Opponent
from knucklebones_env.agents.checkpoints import checkpoint_file, checkpoint_names
from knucklebones_env.agents.load import agent_name, as_opponent, is_name, split_prefixes
from knucklebones_env.errors import InputError, suggest
from knucklebones_env.files import SHIPPED
from knucklebones_env.game.options import Rules
from knucklebones_env.networks.architecture import Architecture
from knucklebones_env.networks.export import Export

AGENT_KEYS = ("start_from", "opponents.fixed", "evaluation.against")


def unambiguous(spec: str) -> str:
    """`spec` as a resolved config holds it. Refuses a word that is both a name and a path."""
    return spec.replace(SHIPPED, "") if agent_name(split_prefixes(spec)[1]) else spec


def opponent(spec: str, rules: Rules) -> Opponent:
    """The agent that `spec` names in a resolved config, where a shipped name is never a path."""
    return as_opponent(SHIPPED * is_name(split_prefixes(spec)[1]) + spec, rules)


def starting_point(spec: str, rules: Rules) -> Export:
    """The export that `start_from` names: a shipped checkpoint, a file or a run folder."""
    if (name := spec.strip().lower()) in checkpoint_names():
        return Export.load(checkpoint_file(name, rules))
    path = Path(os.path.expanduser(spec))
    if not os.path.exists(path):
        raise InputError(
            f"start_from is {spec[:300]!r}, which is neither a shipped checkpoint nor a file or "
            f"folder that exists. {suggest(spec, checkpoint_names())}"
        )
    if path.suffix.lower() == ".onnx" and path.is_file():
        from ..networks.onnx_export import read_onnx

        return read_onnx(path)
    return Export.load(path)


def check_fit(export: Export, architecture: Architecture, rules: Rules) -> None:
    """Refuse an export whose weights cannot be loaded into `architecture` under `rules`."""
    ours, theirs = (
        f"policy.kind={a.kind} policy.hidden=[{','.join(map(str, a.hidden))}]"
        + f" policy.activation={a.activation}" * (a.activation != "relu")
        for a in (architecture, export.architecture)
    )
    if architecture.hidden and not export.architecture.hidden:
        raise InputError(
            f"start_from holds a network with {theirs}, and a run needs a hidden layer. "
            "Start from another export."
        )
    if ours != theirs:
        raise InputError(
            f"start_from holds a network with {theirs}, and the config has {ours}. "
            "Set the first, or use a config that leaves policy out."
        )
    shapes = architecture.shapes(rules)
    fits = all(shapes.get(name) == weight.shape for name, weight in export.weights.items())
    if not fits or set(export.architecture.shapes(rules)) != set(export.weights):
        raise InputError(
            f"start_from plays the rules '{export.rules}', and its weights do not fit "
            f"'{rules}'. Keep the same variations. The faces may differ."
        )
