"""`knucklebones train`."""

from __future__ import annotations

import sys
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
    config: Annotated[
        str, typer.Argument(help="A YAML config, or a shipped one such as selfplay-short.")
    ],
    overrides: Annotated[
        list[str] | None,
        typer.Argument(help="key=value for the config, such as seed=1 or ppo.epochs=2."),
    ] = None,
    out: Annotated[Path | None, typer.Option(help="The run folder, new or empty.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Resume the run in --out.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the resolved config as JSON, and stop.")
    ] = False,
    rules: RulesOption = None,
    network: NetworkOption = None,
    learner: LearnerOption = None,
) -> None:
    """Train an agent by self-play.

    Example: knucklebones train selfplay-short --out runs/first
    """
    require_extra("train", "Training", "torch", "sb3_contrib", "pydantic", "tensorboard")
    from knucklebones_training.loading import find_config, load_config

    folder = out.expanduser() if out else None
    resolved = load_config(
        config,
        config_overrides(overrides, rules),
        learner=learner,
        network=network,
        resuming=folder if resume else None,
    )
    if dry_run:
        print_json(resolved.model_dump())
        return
    if folder is None:
        raise InputError("train needs a folder for the run. Add --out, as in --out runs/first.")
    from knucklebones_training.runs.loop import run
    from knucklebones_training.runs.monitor import gap_text

    source = find_config(config)  # now, since the run's folder may take the config's name

    def announce(plan: str) -> None:
        print(f"Config:    {source}\n{plan}", file=sys.stderr)

    with progress_bar("Training") as progress:
        row = run(resolved, folder, resume=resume, announce=announce, report=progress)
    print(f"Trained for {row['steps']:,} steps in {row['seconds']:.0f} s.")
    print(f"The policy is {folder / 'policy.safetensors'}")
    if "exploitability" in row:
        print(f"Its exploitability is {row['exploitability']:.2f} points.")
    if "gap_low" in row:
        games, gap = resolved.evaluation.gap_games, gap_text(row, resolved.rules.build())
        print(f"In {games:,} games: {gap} points, with its 95% interval.")
