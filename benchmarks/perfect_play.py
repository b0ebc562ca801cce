"""What perfect play teaches, for docs/solver.md. Needs the table."""

from collections import Counter

import numpy as np

import knucklebones_env as kb
from knucklebones_env.agents.playout import batches
from knucklebones_env.evaluation.review import regrets
from knucklebones_env.game import rows
from knucklebones_env.solver.classic.table import Table
from knucklebones_env.solver.classic.values import move_values

GAMES = 20_000


def kind_of_move(
    table: Table, positions: np.ndarray, dice: np.ndarray, row: np.ndarray
) -> np.ndarray:
    codes = table.duels.codes[positions[np.arange(len(row)), row]]
    matches, removes = (rows.COUNT[codes[:, side], dice + 1] > 0 for side in range(2))
    return np.where(removes, "removes dice", np.where(matches, "matches its own", "does neither"))


def main() -> None:
    table, perfect = Table.open(), kb.load_opponent("perfect")
    print(f"the first player's expected score: {table.first_player:.6f}")
    for die in range(1, 7):
        print(f"first roll {die}: {kb.analyze('-,-,-/-,-,-', die).values[0]:.4f}")

    moves, draws = [], 0
    for batch in batches(perfect.rules, 5 * GAMES, seed=0):
        batch.play_out((perfect, perfect), lambda b, seat, index, a: moves.append(len(index)))
        draws += int((batch.states["result"] == 0).sum())
    print(f"{sum(moves) / 5 / GAMES:.1f} moves a game, and {draws / 5 / GAMES:.2%} drawn")

    counts: Counter[str] = Counter()
    costs: Counter[str] = Counter()

    def note_mistakes(batch, seat, index, actions):
        if seat == 0:
            positions, dice = table.duels.of_movers(batch.states, index)
            options = move_values(table, positions, dice)
            played = kind_of_move(table, positions, dice, actions)
            better = kind_of_move(table, positions, dice, np.nanargmax(options, axis=1))
            for one, other, cost in zip(played, better, regrets(options, actions), strict=True):
                if cost > 1e-4:
                    counts[f"{one} | {other}"] += 1
                    costs[f"{one} | {other}"] += float(cost)

    for batch in batches(perfect.rules, GAMES, seed=0):
        batch.play_out((kb.load_opponent("greedy"), perfect), note_mistakes)
    print("| greedy's move | the best move | times a game | points a game |")
    for kind, cost in costs.most_common():
        print(f"| {kind} | {counts[kind] / GAMES:.2f} | {100 * cost / GAMES:.1f} |")


if __name__ == "__main__":
    main()
