"""Records as a Minari data set: one player's side of each game is an episode."""

from __future__ import annotations

import os
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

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
from .arrays import Paths, Replay, Transitions, replay_files
from .datasets import short_fingerprint
from .format import BY_MOVE

if TYPE_CHECKING:
    from minari import MinariDataset
    from minari.data_collector import EpisodeBuffer

_REFERENCE_GAMES = 4000
_PATH_VARIABLE = "MINARI_DATASETS_PATH"


def to_minari(
    paths: Paths, dataset_id: str, *, player: int = 0, force: bool = False, **metadata: object
) -> MinariDataset:
    """Store `player`'s side of recorded games as a Minari data set, and return it.

    Each game is an episode. Its `infos` have `action_mask`, and the records' `probabilities`. They
    have `values` where there is a solved table, and otherwise the records' `estimates`. `metadata`,
    such as `author`, goes to Minari's `create_dataset_from_buffers`.

    The data set appears only once it is complete, and replaces one with the same id only with
    `force`.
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
        replay.by_move["values"] = judge.action_values(replay.before)
        replay.by_move.pop("estimates", None)

    names = ", ".join(sorted({name for seat, name, _ in replay.players if seat == player}))
    arguments: dict[str, Any] = {
        "algorithm_name": names,
        "description": f"Knucklebones ({replay.rules}), as played by {names}.",
        "requirements": [f"knucklebones-env>={__version__}"],
        "observation_space": observation_box(replay.rules),
        "action_space": gymnasium.spaces.Discrete(replay.rules.actions),
        **metadata,
    }
    if "estimates" in replay.by_move and "description" not in metadata:
        arguments["description"] += f" Estimates are by {', '.join(sorted(replay.judges))}."
    if "env" not in metadata and (opponent := _shipped_opponent(replay, 1 - player)):
        options = replay.rules.options()
        arguments["env"] = gymnasium.make("Knucklebones-v0", opponent=opponent, **options).spec
    arguments |= _reference_scores(arguments)
    episodes = list(_episodes(replay.arrays()))
    with _atomic_dataset(dataset_id, force), warnings.catch_warnings():
        # Minari warns of each piece of optional metadata that is left out.
        warnings.filterwarnings("ignore", "`.*` is set to None|env_spec is None")
        minari.create_dataset_from_buffers(dataset_id, episodes, **arguments)
    return minari.load_dataset(dataset_id)


@contextmanager
def _atomic_dataset(dataset_id: str, force: bool) -> Iterator[None]:
    """Point Minari at a hidden folder, and move the set into place once it is whole."""
    from minari.dataset.minari_dataset import parse_dataset_id
    from minari.namespace import create_namespace, list_local_namespaces
    from minari.storage import get_dataset_path

    store, previous = get_dataset_path().resolve(), os.environ.get(_PATH_VARIABLE)
    draft = store / f".draft.{dataset_id.replace('/', '.')}"
    busy = f"Another program is writing the Minari data set {dataset_id}. Choose another id."
    with exclusive(draft.with_name(f"{draft.name}.lock"), busy):
        shutil.rmtree(draft, ignore_errors=True)  # what a killed export left
        try:
            os.environ[_PATH_VARIABLE] = str(draft)  # Minari takes its folder in no other way
            try:
                yield
            finally:
                os.environ[_PATH_VARIABLE] = previous or ""
                if previous is None:
                    del os.environ[_PATH_VARIABLE]
            namespace = parse_dataset_id(dataset_id)[0]
            if namespace and namespace not in list_local_namespaces():
                create_namespace(namespace)
            if (folder := _folder_for(dataset_id, force)).exists():
                folder.rename(draft / ".replaced")
            (draft / dataset_id).rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _folder_for(dataset_id: str, force: bool) -> Path:
    """The data set's folder. It raises if the id is invalid, or taken and not to be replaced."""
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
    """The opponent's name, if every game had the same built-in one, as its fingerprint shows."""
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


def _reference_scores(arguments: dict[str, Any]) -> dict[str, float]:
    """Those of `ref_min_score` and `ref_max_score` that the user did not give.

    They are the mean returns of our `random` and of the judge's best moves. Minari would measure
    the minimum with a random player that ignores the mask, and so forfeits.
    """
    given = {key for key, value in arguments.items() if value is not None}
    has_max = bool(given & {"ref_max_score", "expert_policy"})
    env = arguments.get("eval_env") or arguments.get("env")
    if env is None:
        if has_max:
            warnings.warn("Minari keeps no reference scores without an env=.", stacklevel=3)
        return {}
    game = (env if isinstance(env, gymnasium.Env) else gymnasium.make(env)).unwrapped
    if not isinstance(game, KnucklebonesGymEnv):
        return {}
    references: dict[str, Opponent] = {}
    if not has_max and (judge := find_judge(game.rules)):
        references["ref_max_score"] = JudgePlayer("expert", judge)
    if (has_max or references) and "ref_min_score" not in given:
        references["ref_min_score"] = as_opponent(SHIPPED + "random", game.rules)
    opponent = as_opponent(game.opponent, game.rules)
    return {key: _mean_return(agent, opponent) for key, agent in references.items()}


def _mean_return(agent: Opponent, opponent: Opponent) -> float:
    (games,) = batches(agent.rules, _REFERENCE_GAMES, seed=0, paired=agent.rules != Rules())
    games.play_out((agent, opponent))
    return float(games.states["result"].mean())


def _episodes(data: Transitions) -> Iterator[EpisodeBuffer]:
    """One player's transitions as episodes. Observations and infos have an extra, final row."""
    from minari.data_collector import EpisodeBuffer

    ends = (np.flatnonzero(data["terminated"] | data["truncated"]) + 1).tolist()
    blank = np.full_like(data["masks"][0], np.nan, np.float32)
    for start, end in zip([0, *ends], ends, strict=False):
        rows, last = slice(start, end), end - 1
        infos = {"action_mask": np.vstack([data["masks"][rows], data["next_masks"][last]])}
        for key in BY_MOVE:
            if key in data:
                infos[key] = np.vstack([data[key][rows], blank])
        yield EpisodeBuffer(
            observations=np.vstack([data["observations"][rows], data["next_observations"][last]]),
            actions=data["actions"][rows],
            rewards=data["rewards"][rows].tolist(),
            terminations=data["terminated"][rows].tolist(),
            truncations=data["truncated"][rows].tolist(),
            infos=infos,
        )
