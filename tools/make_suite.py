"""Makes the frozen test positions or selection set from the table. Never replace a shipped one.

Each position comes from a game of its own, so positions are independent. Those with no real
choice, and repeats, are left out, and the selection set leaves out the suite's too, in any order
of rows. The seeds are ones that no shipped config trains on.
"""

import argparse
from pathlib import Path

import numpy as np
import safetensors.numpy

import knucklebones_env as kb
from knucklebones_env.agents.playout import batches
from knucklebones_env.evaluation.positions import FILE, FULL_ROW, SOURCES, SUITE_RULES, VERSION, WIN
from knucklebones_env.files import refuse_existing, write_bytes
from knucklebones_env.game.duels import duels
from knucklebones_env.game.layout import blank_states
from knucklebones_env.judges.find import require_judge

PLAYERS = {"strong": "perfect", "middling": "expectimax:2", "random": "random"}
SETS = {"suite": (33_334, 7_000_000), "selection": (8_000, 8_000_000)}  # from each source; seed


def one_position_a_game(player: str, games: int, seed: int) -> np.ndarray:
    """[game, 4]: three duels and the die, drawn evenly from the game's turns with a choice."""
    (batch,) = batches(SUITE_RULES, games, seed, size=games)
    random, opponent = np.random.default_rng(seed), kb.load_opponent(player)
    kept, seen = np.zeros((len(batch), 4), np.int16), np.zeros(len(batch))

    def consider(batch, seat, index, actions):
        positions, dice = duels().of_movers(batch.states, index)
        open_duels = np.where(duels().fill[positions, 0] < 3, positions, np.nan)
        choice = np.nanmax(open_duels, axis=1) > np.nanmin(open_duels, axis=1)
        seen[index] += choice
        take = choice & (random.random(len(index)) * seen[index] < 1)
        kept[index[take]] = np.column_stack([positions, dice])[take]

    batch.play_out((opponent, opponent), consider)
    return kept[seen > 0]


def in_the_suite() -> set[tuple[int, ...]]:
    stored = safetensors.numpy.load_file(FILE)
    return set(map(tuple, np.column_stack([np.sort(stored["positions"]), stored["dice"]]).tolist()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--set", choices=SETS, default="suite")
    parser.add_argument("--force", action="store_true", help="replace a file that exists")
    arguments, judge = parser.parse_args(), require_judge(SUITE_RULES, exact=True)
    refuse_existing(arguments.out, force=arguments.force)
    each, seed = SETS[arguments.set]
    taken = in_the_suite() if arguments.set == "selection" else set()
    chosen: dict[tuple[int, ...], list[int]] = {}
    for source, name in enumerate(SOURCES):
        for *position, die in one_position_a_game(PLAYERS[name], 2 * each, seed + source).tolist():
            key = (*sorted(position), die)
            if len(chosen) < (source + 1) * each and key not in taken:
                chosen.setdefault(key, [*position, die, source])
    found = np.array(list(chosen.values()))
    states = blank_states(SUITE_RULES, len(found))
    states["rows"], states["die"] = duels().codes[found[:, :3]].transpose(0, 2, 1), found[:, 3] + 1
    values = judge.action_values(states)
    arrays = {
        "positions": found[:, :3].astype(np.int16),
        "dice": found[:, 3].astype(np.uint8),
        "sources": found[:, 4].astype(np.uint8),
        "values": np.nan_to_num(np.rint(values * WIN), nan=FULL_ROW).astype(np.uint16),
    }
    write_bytes(
        arguments.out,
        safetensors.numpy.save(arrays, {"format": str(VERSION)}),
        force=arguments.force,
    )
    print(f"Wrote {len(found):,} positions to {arguments.out}")


if __name__ == "__main__":
    main()
