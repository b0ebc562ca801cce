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
        list[str] | None, typer.Argument(help="key=value for its config, such as total_steps=1e7.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="The run folder. By default it lies beside the judge.")
    ] = None,
    rules: RulesOption = None,
    force: ForceOption = False,
) -> None:
    """Learn a judge, and so a champion, for rules that are too large to solve."""
    require_extra("train", "Learning a judge", "torch", "pydantic", "tensorboard")
    from knucklebones_training.loading import load_config
    from knucklebones_training.runs.loop import run

    from ..judges.find import SHIPPED, estimate_path
    from ..networks.export import Export
    from ..networks.kinds.pieces import Pieces
    from ..runs import CONFIG_FILE

    changes = config_overrides(overrides, rules)
    asked = [change for change in changes if change.startswith("rules")]
    chosen = load_config(f"{files.SHIPPED}piece-td", asked).rules.build()
    recipe = "round-td" if chosen.open_hand else "piece-td"
    if chosen in SHIPPED:
        raise InputError(
            f"The rules '{chosen}' come with a judge, which is never replaced. Give other --rules, "
            f"or run the recipe as an ordinary agent with `knucklebones train {recipe}`."
        )
    file = estimate_path(chosen)
    folder = out.expanduser() if out else file.with_suffix("")
    # piece-td learns open hand too. Its own keys ask for it, and so does a run that it began.
    begun = (folder / CONFIG_FILE).is_file() and load_config(folder / CONFIG_FILE).policy.kind
    if begun == "judge" or any(change.startswith("judge.") for change in changes):
        recipe = "piece-td"
    config = load_config(files.SHIPPED + recipe, changes, resuming=folder)
    if not isinstance(config.architecture(), Pieces):
        raise InputError("Only piece-td and round-td learn a judge. Drop that override.")
    if file.exists() and not _came_from(folder, file):
        files.refuse_existing(file, force=force)
    with progress_bar("Learning") as advance:
        run(config, folder, resume=True, report=advance)
    files.write_bytes(file, Export.load(folder).to_bytes(), force=True)
    print(f"The judge for '{chosen}' is {file}")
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
