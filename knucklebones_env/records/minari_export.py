"""Records as a Minari data set: one player's side of each game is an episode."""

from __future__ import annotations

import os
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from .. import __version__
from ..agents.base import Opponent
from ..agents.load import as_opponent, is_name, split_prefixes
from ..agents.playout import batches
from ..agents.valued import JudgePlayer
from ..envs.common import observation_box
from ..envs.single import KnucklebonesGymEnv
from ..errors import InputError, brief, require_extra, whole_number
from ..files import SHIPPED, exclusive
from ..game.options import Rules
from ..judges.find import find_judge
from .arrays import Arrays, Paths, Replay, replay_files
from .datasets import short_fingerprint
from .format import BY_MOVE

_REFERENCE_GAMES = 4000
_STORE = "MINARI_DATASETS_PATH"


def to_minari(
    paths: Paths, dataset_id: str, *, player: int = 0, force: bool = False, **metadata: Any
) -> Any:
    """Store `player`'s side of recorded games in Minari's folder, and give the `MinariDataset`.

    `infos` has `action_mask`, and the records' `probabilities`. It has `values` where there is a
    solved table, and otherwise the records' `estimates`. `metadata`, such as `author`, goes to
    Minari's `create_dataset_from_buffers`. The set appears only once it is whole, and takes the
    place of one with the same id only with `force`.
    """
    require_extra("minari", "to_minari", "minari", "h5py")
    import minari

    _folder_for(dataset_id, force)
    player = whole_number("player", player, 0, 1)
    replay = replay_files(paths, player)
    if not len(replay.before):
        raise InputError(f"Player {player} makes no move in these games. Export the other player.")
    judge = find_judge(replay.rules)
    if judge and judge.exact:
        replay.moves["values"] = judge.options(replay.before)
        replay.moves.pop("estimates", None)

    names = ", ".join(sorted({name for seat, name, _ in replay.players if seat == player}))
    described: dict[str, Any] = {
        "algorithm_name": names,
        "description": f"Knucklebones ({replay.rules}), as played by {names}.",
        "requirements": [f"knucklebones-env>={__version__}"],
        "observation_space": observation_box(replay.rules),
        "action_space": gymnasium.spaces.Discrete(replay.rules.actions),
        **metadata,
    }
    if "estimates" in replay.moves and "description" not in metadata:
        described["description"] += f" Estimates are by {', '.join(sorted(replay.judges))}."
    if "env" not in metadata and (opponent := _shipped_opponent(replay, 1 - player)):
        options = replay.rules.options()
        described["env"] = gymnasium.make("Knucklebones-v0", opponent=opponent, **options).spec
    described |= _reference_scores(described)
    episodes = list(_episodes(replay.arrays()))
    with _draft(dataset_id, force), warnings.catch_warnings():
        # Minari warns of each piece of optional metadata that is left out.
        warnings.filterwarnings("ignore", "`.*` is set to None|env_spec is None")
        minari.create_dataset_from_buffers(dataset_id, episodes, **described)
    return minari.load_dataset(dataset_id)


@contextmanager
def _draft(dataset_id: str, force: bool) -> Iterator[None]:
    """Point Minari at a hidden folder, and move the set into place once it is whole."""
    from minari.dataset.minari_dataset import parse_dataset_id
    from minari.namespace import create_namespace, list_local_namespaces
    from minari.storage import get_dataset_path

    store, before = get_dataset_path().resolve(), os.environ.get(_STORE)
    draft = store / f".draft.{dataset_id.replace('/', '.')}"
    busy = f"Another program is writing the Minari data set {dataset_id}. Choose another id."
    with exclusive(draft.with_name(f"{draft.name}.lock"), busy):
        shutil.rmtree(draft, ignore_errors=True)  # what a killed export left
        try:
            os.environ[_STORE] = str(draft)  # Minari takes its folder in no other way
            try:
                yield
            finally:
                os.environ[_STORE] = before or ""
                if before is None:
                    del os.environ[_STORE]
            namespace = parse_dataset_id(dataset_id)[0]
            if namespace and namespace not in list_local_namespaces():
                create_namespace(namespace)
            if (folder := _folder_for(dataset_id, force)).exists():
                folder.rename(draft / ".replaced")
            (draft / dataset_id).rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _folder_for(dataset_id: str, force: bool) -> Path:
    from minari.dataset.minari_dataset import parse_dataset_id
    from minari.storage import get_dataset_path

    try:
        parse_dataset_id(dataset_id)
    except (ValueError, TypeError):
        raise InputError(
            f"{brief(dataset_id)} is not a Minari id. Write one like knucklebones/expert-v0."
        ) from None
    folder: Path = get_dataset_path(dataset_id)
    # Only a data set has `data`. A namespace holds other sets, so it is never replaced.
    if os.path.lexists(folder) and not (force and (folder / "data").is_dir()):
        raise InputError(
            f"{dataset_id} already exists among Minari's data sets, in {folder}. Choose another "
            "id, or replace a data set with force=True."
        )
    return folder


def _shipped_opponent(replay: Replay, seat: int) -> str | None:
    """The name of the one opponent of all the games, if that name loads the very same agent."""
    (name, fingerprint), *others = [each[1:] for each in replay.players if each[0] == seat]
    with suppress(InputError):
        if others or not is_name(split_prefixes(name)[1]):
            return None
        if fingerprint and fingerprint == short_fingerprint(
            as_opponent(SHIPPED + name, replay.rules)
        ):
            return name
        warnings.warn(
            f"These records do not show that their opponent {brief(name)} is the built-in one, "
            "so the data set has no environment. If it is, pass "
            f"env=gymnasium.make('Knucklebones-v0', opponent={name!r}), with any rule options.",
            stacklevel=3,
        )
    return None


def _reference_scores(described: dict[str, Any]) -> dict[str, float]:
    """The ends of the normalised scale that the user did not give.

    Minari's own lower end is a random player that ignores the mask, and so forfeits.
    """
    given = {key for key, value in described.items() if value is not None}
    has_top = bool(given & {"ref_max_score", "expert_policy"})
    env = described.get("eval_env") or described.get("env")
    if env is None:
        if has_top:
            warnings.warn("Minari keeps no reference scores without an env=.", stacklevel=3)
        return {}
    game = (env if isinstance(env, gymnasium.Env) else gymnasium.make(env)).unwrapped
    if not isinstance(game, KnucklebonesGymEnv):
        return {}
    ends: dict[str, Opponent] = {}
    if not has_top and (judge := find_judge(game.rules)):
        ends["ref_max_score"] = JudgePlayer("expert", judge)
    if (has_top or ends) and "ref_min_score" not in given:
        ends["ref_min_score"] = as_opponent(SHIPPED + "random", game.rules)
    opponent = as_opponent(game.opponent, game.rules)
    return {key: _mean_return(agent, opponent) for key, agent in ends.items()}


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
