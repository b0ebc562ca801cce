"""Makes the frozen test suite from the solved table. The shipped file must never be replaced.

Each position comes from a game of its own, so positions are independent. Those with no real
choice, and repeats, are left out. The seeds are ones that no shipped config trains on.
"""

import argparse
from pathlib import Path

import numpy as np
import safetensors.numpy

import knucklebones_env as kb
from knucklebones_env.evaluation.play import batches
from knucklebones_env.evaluation.suite import FULL_ROW, SOURCES, SUITE_RULES, VERSION, WIN
from knucklebones_env.files import write_bytes
from knucklebones_env.solver.table import Table
from knucklebones_env.solver.values import move_values

PLAYERS = {"strong": "perfect", "middling": "expectimax:2", "random": "random"}
EACH = 33_334
SEED = 7_000_000


def one_position_a_game(table: Table, player: str, seed: int) -> np.ndarray:
    """[game, 4]: three duels and the die, drawn evenly from the game's turns with a choice."""
    (batch,) = batches(SUITE_RULES, 2 * EACH, seed, size=2 * EACH)
    random, opponent = np.random.default_rng(seed), kb.load_opponent(player)
    kept, seen = np.zeros((len(batch), 4), np.int16), np.zeros(len(batch))

    def consider(batch, seat, index, actions):
        positions, dice = table.duels.of_movers(batch.states, index)
        open_duels = np.where(table.duels.fill[positions, 0] < 3, positions, np.nan)
        choice = np.nanmax(open_duels, axis=1) > np.nanmin(open_duels, axis=1)
        seen[index] += choice
        take = choice & (random.random(len(index)) * seen[index] < 1)
        kept[index[take]] = np.column_stack([positions, dice])[take]

    batch.play_out((opponent, opponent), consider)
    return kept[seen > 0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    out, table = parser.parse_args().out, Table.open()
    chosen: dict[tuple[int, ...], list[int]] = {}
    for source, name in enumerate(SOURCES):
        for *position, die in one_position_a_game(table, PLAYERS[name], SEED + source).tolist():
            if len(chosen) < (source + 1) * EACH:
                chosen.setdefault((*sorted(position), die), [*position, die, source])
    found = np.array(list(chosen.values()))
    positions = found[:, :3].astype(np.int16)
    values = move_values(table, positions, found[:, 3].copy())
    arrays = {
        "positions": positions,
        "dice": found[:, 3].astype(np.uint8),
        "sources": found[:, 4].astype(np.uint8),
        "values": np.nan_to_num(np.rint(values * WIN), nan=FULL_ROW).astype(np.uint16),
    }
    write_bytes(out, safetensors.numpy.save(arrays, {"format": str(VERSION)}))
    print(f"Wrote {len(found):,} positions to {out}")


if __name__ == "__main__":
    main()
