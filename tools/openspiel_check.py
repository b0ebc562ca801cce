"""Solves the 2-face game with OpenSpiel's value iteration, and compares every state with our table.

It needs the `openspiel` extra and cvxpy, and takes a few minutes.
"""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from open_spiel.python.algorithms.value_iteration import value_iteration

import knucklebones_env as kb
from knucklebones_env.envs.openspiel_game import KnucklebonesGame, KnucklebonesState
from knucklebones_env.solver.solve import solve

TOLERANCE = 1e-4  # of an expected score


class Game(KnucklebonesGame):
    """Begins at `root`, and remembers a state for each text that OpenSpiel asks for."""

    def __init__(self, root: kb.State) -> None:
        super().__init__(root.rules.options())
        self.root, self.states = root, {}

    def new_initial_state(self) -> KnucklebonesState:
        return Unordered(self, self.root)


class Unordered(KnucklebonesState):
    """Its text ignores the order of the duels, which leaves a sixth as many states."""

    def __str__(self) -> str:
        state = self.snapshot
        duels = sorted((sorted(a), sorted(b)) for a, b in zip(*state.grids, strict=True))
        text = f"{duels} {state.mover} {state.hands}"
        self.get_game().states.setdefault(text, state)
        return text


def differences(root: kb.State) -> tuple[np.ndarray, float]:
    """Their expected score less ours in each state with a move to make, and theirs at `root`."""
    game = Game(root)
    # OpenSpiel finds the states by recursion, as deep as there are states.
    sys.setrecursionlimit(10**6)
    threading.stack_size(2**29)
    with ThreadPoolExecutor(1) as pool:
        rewards = pool.submit(value_iteration, game, -1, 1e-7, cyclic_game=True).result()
    live = [text for text in rewards if not game.states[text].over]
    model = kb.BatchModel(game.states[text] for text in live)
    theirs = (1 + np.array([rewards[text] for text in live]) * (1 - 2 * model.movers)) / 2
    ours = np.nanmax(kb.load_judge(**root.rules.options()).move_values(*model.observe()), axis=1)
    rolled = [str(Unordered(game, root.roll(face + 1))) for face in range(root.rules.faces)]
    return theirs - ours, (1 + np.mean([rewards[text] for text in rolled])) / 2


if __name__ == "__main__":
    solve(2)
    apart, first = differences(kb.State.start(faces=2))
    print(f"By OpenSpiel the first player's expected score is {first:.6f}.")
    print(f"In {len(apart):,} states it differs from our table by {abs(apart).max():.1e} at most.")
    sys.exit(int(abs(apart).max() > TOLERANCE))
