"""`knucklebones train`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError, require_extra
from ..progress import progress_bar
from .common import RulesOption, config_overrides, print_json

NetworkOption = Annotated[
    str | None, typer.Option(metavar="MODULE:CLASS", help="Train this torch module of your own.")
]
LearnerOption = Annotated[
    str | None, typer.Option(metavar="MODULE:CLASS", help="Train with this Learner of your own.")
]


def train(
    config: Annotated[str, typer.Argument(help="A YAML file, or a shipped name such as quick.")],
    overrides: Annotated[
        list[str] | None, typer.Argument(help="key=value, such as seed=1 or ppo.epochs=2.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="The run folder, new or empty.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with the run in --out.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the resolved config as JSON, and stop.")
    ] = False,
    rules: RulesOption = None,
    network: NetworkOption = None,
    learner: LearnerOption = None,
) -> None:
    """Train an agent by self-play."""
    require_extra("train", "Training", "torch", "sb3_contrib", "pydantic", "tensorboard")
    from knucklebones_training.loading import load_config

    resolved = load_config(
        config, config_overrides(overrides, rules), learner=learner, network=network
    )
    if dry_run:
        print_json(resolved.model_dump())
        return
    if out is None:
        raise InputError("train needs a folder for the run. Add --out, as in --out runs/first.")
    from knucklebones_training.runs.loop import run
    from knucklebones_training.runs.monitor import gap_text

    with progress_bar("Training") as advance:
        row = run(resolved, out.expanduser(), resume=resume, report=advance)
    print(f"Trained for {row['steps']:,} steps in {row['seconds']:.0f} s.")
    if "gap" in row:
        games = resolved.evaluation.gap_games
        print(f"Against perfect play, in {games:,} games: {gap_text(row)} points.")
    print(f"The policy is {out / 'policy.safetensors'}")
