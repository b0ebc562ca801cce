"""`knucklebones judge`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError, require_extra
from .common import RulesOption, config_overrides, progress_bar


def judge(
    overrides: Annotated[
        list[str] | None, typer.Argument(help="key=value for its config, such as total_steps=1e7.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="The run folder. By default it lies beside the judge.")
    ] = None,
    rules: RulesOption = None,
) -> None:
    """Learn a judge, and so a champion, for rules that are too large to solve."""
    require_extra("train", "Learning a judge", "torch", "pydantic", "tensorboard")
    from knucklebones_training.loading import load_config
    from knucklebones_training.runs.loop import run

    from ..judges.find import SHIPPED, estimate_path
    from ..networks.export import Export

    config = load_config("piece-td", config_overrides(overrides, rules))
    chosen = config.rules.build()
    if chosen in SHIPPED:
        raise InputError(
            f"The rules '{chosen}' come with a judge, which is never replaced. Give other --rules, "
            "or run the recipe as an ordinary agent with `knucklebones train piece-td`."
        )
    if config.policy.kind != "judge":
        raise InputError("Only algorithm piece-td learns a judge. Drop that override.")
    file = estimate_path(chosen)
    folder = out.expanduser() if out else file.with_suffix("")
    with progress_bar("Learning") as advance:
        run(config, folder, resume=True, report=advance)
    Export.load(folder).save(file)
    print(f"The judge for '{chosen}' is {file}")
    print("Every command now finds it. Its values are estimates, and a solved table comes first.")
