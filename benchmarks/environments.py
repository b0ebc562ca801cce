"""Steps a second of each environment, as a ratio to PettingZoo's and Pgx's Connect Four.

Play is random and legal. Only the environments' own calls are timed, with observations and masks.
Large batches are also timed against themselves on one thread.
Contenders take turns, and each figure is the median of its rounds.
"""

import argparse
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from unittest import mock

import gymnasium
import numpy as np

import knucklebones_env as kb
from knucklebones_env.game import threads

BATCH, LARGE = 4096, 262_144
VARIATIONS = ("lines", "open_hand", "betting")
RANDOM = np.random.default_rng(0)
Contender = Callable[[], float]  # plays a round, and gives its steps a second


def legal(masks: np.ndarray) -> np.ndarray:
    return (masks * (1 + RANDOM.random(masks.shape, np.float32))).argmax(axis=-1)


def aec(env) -> Contender:
    def play() -> float:
        moves, seconds = 0, 0.0
        while moves < 4000:
            began = time.perf_counter()
            env.reset()
            for _ in env.agent_iter():
                observation, _, terminated, truncated, _ = env.last()
                seconds += time.perf_counter() - began
                action = None if terminated or truncated else int(legal(observation["action_mask"]))
                moves += action is not None
                began = time.perf_counter()
                env.step(action)
            seconds += time.perf_counter() - began
        return moves / seconds

    return play


def batched(step: Callable[[np.ndarray], np.ndarray], masks: np.ndarray) -> Contender:
    def play() -> float:
        nonlocal masks
        steps, seconds = 0, 0.0
        for _ in range(max(20, 200 * BATCH // len(masks))):
            actions = legal(masks)
            steps += masks.any(axis=1).sum()  # a step that only resets a game is not counted
            began = time.perf_counter()
            masks = step(actions)
            seconds += time.perf_counter() - began
        return steps / seconds

    return play


def vector(size: int = BATCH, **rules: bool) -> Contender:
    env = gymnasium.make_vec("Knucklebones-v0", size, opponent="random", **rules)
    return batched(lambda a: env.step(a)[4]["action_mask"], env.reset(seed=0)[1]["action_mask"])


def two_player(size: int = BATCH, **rules: bool) -> Contender:
    env = kb.BatchEnv(size, **rules)
    return batched(lambda actions: env.step(actions).masks, env.reset(seed=0).masks)


def on_one_thread(play: Contender) -> Contender:
    def alone() -> float:
        with mock.patch.object(threads, "CHUNK_SIZE", LARGE):
            return play()

    return alone


def pgx_connect_four() -> Contender:
    import pgx
    from pgx.experimental import auto_reset

    import jax

    env = pgx.make("connect_four")
    keys = jax.random.split(jax.random.PRNGKey(0), BATCH)
    state = jax.jit(jax.vmap(env.init))(keys)
    advance = jax.jit(jax.vmap(auto_reset(env.step, env.init)))

    def step(actions: np.ndarray) -> np.ndarray:
        nonlocal state
        state = jax.block_until_ready(advance(state, actions, keys))
        return np.asarray(state.legal_action_mask)

    return batched(step, np.asarray(state.legal_action_mask))


def in_copy(folder: Path, *, variations: bool) -> Contender:
    """The classic batch in a copy of the package, from which the variations can be compiled out."""
    package = shutil.copytree(
        Path(kb.__file__).parent,
        folder / "knucklebones_env",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    for source in () if variations else (package / "game").glob("*.py"):
        source.write_text(re.sub(rf"\bs\.({'|'.join(VARIATIONS)})\b", "False", source.read_text()))
    code = (
        f"import sys; sys.path[:0] = {[str(folder), str(Path(__file__).parent)]}\n"
        "from environments import two_player\n"
        "play = two_player(); play(); print(max(play() for _ in range(5)))"
    )
    return lambda: float(subprocess.check_output([sys.executable, "-c", code], cwd=folder))


def main() -> None:
    from pettingzoo.classic import connect_four_v3

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    rounds = parser.parse_args().rounds
    scratch = tempfile.TemporaryDirectory()
    # name: the contender, and whom it is compared with
    field: dict[str, tuple[Contender, str | None]] = {
        "PettingZoo Connect Four": (aec(connect_four_v3.env()), None),
        "Pgx Connect Four": (pgx_connect_four(), None),
        "AEC": (aec(kb.env()), "PettingZoo Connect Four"),
        "vector": (vector(), "PettingZoo Connect Four"),
        "batch": (two_player(), "Pgx Connect Four"),
    }
    for name, make in (("batch", two_player), ("vector", vector)):
        alone = f"large {name}, one thread"
        field[alone] = on_one_thread(make(LARGE)), None
        field[f"large {name}, every core"] = make(LARGE), alone
    for name in VARIATIONS:
        field[f"AEC, {name}"] = aec(kb.env(**{name: True})), "AEC"
        field[f"vector, {name}"] = vector(**{name: True}), "vector"
        field[f"batch, {name}"] = two_player(**{name: True}), "batch"
    bare = "batch, variations compiled out"
    field[bare] = in_copy(Path(scratch.name, "bare"), variations=False), None
    field["batch, timed the same way"] = in_copy(Path(scratch.name, "whole"), variations=True), bare

    speeds: dict[str, list[float]] = {name: [] for name in field}
    with scratch:
        for _ in range(1 + rounds):  # the first round compiles
            for name, (play, _) in field.items():
                speeds[name].append(play())
    medians = {name: statistics.median(found[1:]) for name, found in speeds.items()}
    for name, (_, peer) in field.items():
        spread = f"({min(speeds[name][1:]):,.0f} to {max(speeds[name][1:]):,.0f})"
        ratio = f"{medians[name] / medians[peer]:.2f} x {peer}" if peer else ""
        print(f"{name:32}{medians[name]:12,.0f}/s {spread:28}{ratio}")


if __name__ == "__main__":
    main()
