"""Records as a Minari data set: one player's side of each game is an episode."""

from __future__ import annotations

import os
import shutil
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import gymnasium
import numpy as np

from .. import __version__
from ..agents.base import Opponent
from ..agents.load import as_opponent
from ..agents.playout import batches
from ..agents.valued import Valued
from ..envs.common import observation_box
from ..errors import InputError, brief, require_extra, whole_number
from ..game.options import Rules
from ..judges.find import find_judge
from .arrays import Arrays, Paths, Replay, replay_files
from .format import BY_MOVE

_REFERENCE_GAMES = 4000


def to_minari(paths: Paths, dataset_id: str, *, player: int = 0, **metadata: Any) -> Any:
    """Store `player`'s side of recorded games in Minari's folder, and give the `MinariDataset`.

    `infos` has `action_mask`, and the records' `probabilities`. It has `values` where there is a
    solved table, and otherwise the records' `estimates`. `metadata`, such as `author`, goes to
    Minari's `create_dataset_from_buffers`.
    """
    require_extra("minari", "to_minari", "minari", "h5py")
    import minari

    folder = _new_folder(dataset_id)
    player = whole_number("player", player, 0, 1)
    replay = replay_files(paths, player)
    if not len(replay.before):
        raise InputError(f"Player {player} makes no move in these games. Export the other player.")
    judge = find_judge(replay.rules)
    if judge and judge.exact:
        replay.moves["values"] = judge.options(replay.before)
        replay.moves.pop("estimates", None)

    names = ", ".join(sorted({names[player] for names in replay.names}))
    described: dict[str, Any] = {
        "algorithm_name": names,
        "description": f"Knucklebones ({replay.rules}), as played by {names}.",
        "requirements": [f"knucklebones-env>={__version__}"],
        "observation_space": observation_box(replay.rules),
        "action_space": gymnasium.spaces.Discrete(replay.rules.actions),
    }
    if opponent := _named_opponent(replay, 1 - player):
        options = replay.rules.options()
        described["env"] = gymnasium.make("Knucklebones-v0", opponent=opponent.name, **options).spec
        if judge and not {"ref_max_score", "expert_policy"} & set(metadata):
            described["ref_min_score"] = _mean_return(as_opponent("random", judge.rules), opponent)
            described["ref_max_score"] = _mean_return(Valued("expert", judge), opponent)
    episodes = list(_episodes(replay.arrays()))
    try:
        with warnings.catch_warnings():
            # Minari warns of each piece of optional metadata that is left out.
            warnings.filterwarnings("ignore", "`.*` is set to None|env_spec is None")
            return minari.create_dataset_from_buffers(dataset_id, episodes, **described | metadata)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


def _new_folder(dataset_id: str) -> os.PathLike[str]:
    from minari.dataset.minari_dataset import parse_dataset_id
    from minari.storage import get_dataset_path

    try:
        parse_dataset_id(dataset_id)
    except (ValueError, TypeError):
        raise InputError(
            f"{brief(dataset_id)} is not a Minari id. Write one like knucklebones/expert-v0."
        ) from None
    folder: os.PathLike[str] = get_dataset_path(dataset_id)
    if os.path.lexists(folder):
        raise InputError(
            f"The Minari data set {dataset_id} already exists, in {folder}. Choose another id, or "
            "remove it with minari.delete_dataset."
        )
    return folder


def _named_opponent(replay: Replay, seat: int) -> Opponent | None:
    """The one opponent of all the games, if anyone can load it by name."""
    name, *others = {names[seat] for names in replay.names}
    if not others and not any(os.path.exists(part) for part in name.split(":")):
        with suppress(InputError):
            return as_opponent(name, replay.rules)
    return None


def _mean_return(agent: Opponent, opponent: Opponent) -> float:
    (games,) = batches(agent.rules, _REFERENCE_GAMES, seed=0, paired=agent.rules != Rules())
    games.play_out((agent, opponent))
    return float(games.states["result"].mean())


def _episodes(data: Arrays) -> Iterator[Any]:
    """An observation and its infos follow the last action too, so they have one row more."""
    from minari.data_collector import EpisodeBuffer

    ends = (np.flatnonzero(data["terminated"] | data["truncated"]) + 1).tolist()
    blank = np.full_like(data["masks"][0], np.nan, np.float32)
    for start, end in zip([0, *ends], ends, strict=False):
        part = {key: column[start:end] for key, column in data.items()}
        infos = {key: np.vstack([part[key], blank]) for key in BY_MOVE if key in part}
        yield EpisodeBuffer(
            observations=np.vstack([part["observations"], part["next_observations"][-1]]),
            actions=part["actions"],
            rewards=part["rewards"].tolist(),
            terminations=part["terminated"].tolist(),
            truncations=part["truncated"].tolist(),
            infos={"action_mask": np.vstack([part["masks"], part["next_masks"][-1]]), **infos},
        )
