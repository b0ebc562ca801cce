"""`knucklebones export`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError, require_extra
from .common import ForceOption


def export(
    run: Annotated[str, typer.Argument(help="A run folder, an export or a shipped checkpoint.")],
    out: Annotated[Path, typer.Argument(help="The file to write: .safetensors or .onnx.")],
    checkpoint: Annotated[
        str | None,
        typer.Option(
            help="Which of a run's policies: latest (the default), best, or a step number."
        ),
    ] = None,
    force: ForceOption = False,
) -> None:
    """Write a run's policy as a file that plays without torch."""
    from ..agents.checkpoints import checkpoint_names
    from ..files import refuse_existing, shipped, shipped_name, write_bytes
    from ..networks.export import Export, export_suffix
    from ..runs import belongs_to_a_run, chosen_policy

    name = shipped_name(run, "checkpoint", lambda word: word.lower() in checkpoint_names())
    folder = shipped("checkpoints") / name.lower() if name else Path(run).expanduser()
    out = out.expanduser()
    suffix, policy = export_suffix(out), Export.load(chosen_policy(folder, checkpoint))
    if belongs_to_a_run(out):
        raise InputError(
            f"{out} belongs to a run, which is never overwritten. Choose another name."
        )
    refuse_existing(out, force=force)
    if suffix == ".onnx":
        require_extra("train", "Writing ONNX", "torch", "onnxscript")
        from knucklebones_training.networks.onnx_export import write_onnx

        write_onnx(policy, out, force=force)
    else:
        write_bytes(out, policy.to_bytes(), force=force)
    print(f"Wrote {out}")
