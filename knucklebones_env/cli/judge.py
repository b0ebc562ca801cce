"""`knucklebones judge`."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from .. import files
from ..errors import InputError, require_extra
from ..progress import progress_bar
from .common import ForceOption, RulesOption, config_overrides


def judge(
    overrides: Annotated[
        list[str] | None,
        typer.Argument(help="key=value for the training config, such as total_steps=1e7."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(help="The training run's folder. By default, beside the judge's file."),
    ] = None,
    rules: RulesOption = None,
    force: ForceOption = False,
) -> None:
    """Train a value network for rules too large to solve.

    The network is trained by self-play TD, and stored as the judge of those --rules. It then
    estimates gaps, powers the coach, and plays as the agent champion. Running the same command
    again resumes.
    """
    require_extra("train", "Learning a judge", "torch", "pydantic", "tensorboard")
    from knucklebones_training.loading import load_config
    from knucklebones_training.runs.loop import run

    from ..judges.find import SHIPPED, estimate_path
    from ..networks.export import Export
    from ..networks.kinds.pieces import PieceJudge
    from ..runs import CONFIG_FILE

    changes = config_overrides(overrides, rules)
    rule_changes = [change for change in changes if change.startswith("rules")]
    game_rules = load_config(f"{files.SHIPPED}piece-td", rule_changes).rules.build()
    recipe = "round-td" if game_rules.open_hand else "piece-td"
    if game_rules in SHIPPED:
        raise InputError(
            f"The rules '{game_rules}' come with a judge, which is never replaced. "
            "Give other --rules, or run the recipe as an ordinary agent with "
            f"`knucklebones train {recipe}`."
        )
    file = estimate_path(game_rules)
    folder = out.expanduser() if out else file.with_suffix("")
    # piece-td can learn open hand too. It is chosen by a `judge.` key, or to resume its own run.
    stored_kind = (folder / CONFIG_FILE).is_file() and load_config(folder / CONFIG_FILE).policy.kind
    if stored_kind == "judge" or any(change.startswith("judge.") for change in changes):
        recipe = "piece-td"
    config = load_config(files.SHIPPED + recipe, changes, resuming=folder)
    if not isinstance(config.architecture(), PieceJudge):
        raise InputError("Only piece-td and round-td learn a judge. Drop that override.")
    if file.exists() and not _came_from(folder, file):
        files.refuse_existing(file, force=force)
    with progress_bar("Learning") as progress:
        run(config, folder, resume=True, report=progress)
    files.write_bytes(file, Export.load(folder).to_bytes(), force=True)
    print(f"The judge for '{game_rules}' is {file}")
    print("Every command now finds it. Its values are estimates, and a solved table comes first.")


def _came_from(folder: Path, judge: Path) -> bool:
    """Whether the run in `folder` has this judge as a checkpoint, and so would not lose it."""
    from ..networks.export import Export
    from ..runs import checkpoints

    with suppress(InputError, KeyError):
        stored = Export.load(judge)
        checkpoint = Export.load(checkpoints(folder)[stored.origin["steps"]])
        return checkpoint.to_bytes() == stored.to_bytes()
    return False
