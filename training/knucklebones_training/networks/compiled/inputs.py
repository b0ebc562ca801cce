"""The first layer, `bits @ weight` in the reference, as a few look-ups in a table of prefix sums.

The inputs are thermometer codes: a count of n turns on the first n bits of a *run* of inputs. So
that run adds the sum of its first n rows of the weight, which is one row of the table.

A *slot* is a group of runs that are added together: those that belong to no row (the reference's
`whole`), those of one row, or those of one move.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from knucklebones_env.game.jit import inlined, kernel
from knucklebones_env.game.layout import Flags, Floats, Ints
from knucklebones_env.game.memory import aligned
from knucklebones_env.game.options import MAX_FACES, ROWS
from knucklebones_env.networks.wiring import Wiring

from .lanes import LANES, load, plus, store

WHOLE, FIRST_ROW, FIRST_MOVE = 0, 1, 1 + ROWS  # slots; a move's is FIRST_MOVE + 3 * face + row


class Thermometers(NamedTuple):
    """A `Wiring`, regrouped into runs. A run's count is a sum of entries, plus a constant."""

    sums: Floats  # [entry, count]: 1 where an entry of the observation adds to a count
    constants: Floats  # [count]
    runs: Ints  # [run, 2]: its count, and its first input
    slots: Ints  # [slot + 1]: where each slot's runs begin
    continues: Flags  # [input]: whether it belongs to the run of the input before

    @classmethod
    def of(cls, wiring: Wiring) -> Thermometers:
        sizes = len(wiring.whole), wiring.rows.shape[-1], wiring.moves.shape[-1]
        whole, row, move, *faces = np.split(
            np.arange(wiring.inputs),
            np.cumsum([*sizes, *[wiring.by_face.shape[-1]] * (MAX_FACES - 1)]),
        )
        slots = [(wiring.whole, whole), *((bits, row) for bits in wiring.rows)]
        for face, own in enumerate(faces):
            pairs = zip(wiring.moves[face], wiring.by_face[face], strict=True)
            slots += [(np.concatenate(pair), np.concatenate([move, own])) for pair in pairs]
        bits, inputs = (np.concatenate(part) for part in zip(*slots, strict=True))
        begins = wiring.levels[bits] <= 0
        continues = np.zeros(wiring.inputs, np.bool_)
        continues[inputs] = ~begins
        first_bits, counts = np.unique(bits[begins], return_inverse=True)
        edges = np.cumsum([0, *(len(each) for each, _ in slots)])
        sums, constants = aligned(len(wiring.sums), len(first_bits)), -wiring.levels[first_bits]
        sums[:] = wiring.sums[:, first_bits]
        return cls(
            sums,
            constants,
            np.stack([counts, inputs[begins]], axis=1),
            np.concatenate([[0], np.cumsum(begins)])[edges],
            continues,
        )


@inlined
def add_row(source: Floats, i: int, target: Floats, j: int, start: int) -> None:
    """target[j, start:] += source[i, start:]. Unsigned indices let the loop vectorise."""
    for k in range(np.uint64(start), np.uint64(source.shape[1])):
        target[np.uint64(j), k] += source[np.uint64(i), k]


@kernel
def prefix_sums(weight: Floats, continues: Flags, table: Floats) -> None:
    """Fill `table` with the cumulative sums of the rows of `weight`, restarting at each run."""
    for i in range(len(weight)):
        for k in range(weight.shape[1]):
            table[i, k] = weight[i, k]
        if continues[i]:
            add_row(table, i - 1, table, i, 0)


@kernel
def prefix_sums_backward(gradient: Floats, continues: Flags) -> None:
    """Turn the table's gradient into the weight's, in place: suffix sums within each run."""
    for i in range(len(gradient) - 1, 0, -1):
        if continues[i]:
            add_row(gradient, i, gradient, i - 1, 0)


@inlined
def list_lookups(
    thermometers: Thermometers, slot: int, counts: Floats, lookups: Ints, i: int
) -> None:
    """Put how many of the table's rows `slot` adds in `lookups[i, 0]`, and then those rows."""
    n = np.int64(1)
    for run in range(np.uint64(thermometers.slots[slot]), np.uint64(thermometers.slots[slot + 1])):
        on = np.int64(counts[np.uint64(thermometers.runs[run, 0])])
        lookups[i, np.uint64(n)] = thermometers.runs[run, 1] + on - 1
        n += on > 0
    lookups[i, 0] = n - 1


@inlined
def gather(table: Floats, lookups: Ints, i: int, base: Floats, j: int, out: Floats) -> None:
    """out[i] = base[j] + the table's rows that `lookups[i]` lists."""
    rows, rest = lookups[i, 0], out.shape[1] // LANES * LANES
    for k in range(0, rest, LANES):
        lanes = load(base, j, k)
        for n in range(rows):
            lanes = plus(lanes, load(table, lookups[i, n + 1], k))
        store(out, i, k, lanes)
    if rest < out.shape[1]:
        for k in range(rest, out.shape[1]):
            out[i, k] = base[j, k]
        for n in range(rows):
            add_row(table, lookups[i, n + 1], out, i, rest)


@inlined
def scatter(source: Floats, j: int, lookups: Ints, i: int, d_table: Floats) -> None:
    """The backward pass of `gather`: add source[j] to the rows that `lookups[i]` lists."""
    rows, rest = lookups[i, 0], source.shape[1] // LANES * LANES
    for k in range(0, rest, LANES):
        lanes = load(source, j, k)
        for n in range(rows):
            row = lookups[i, n + 1]
            store(d_table, row, k, plus(load(d_table, row, k), lanes))
    if rest < source.shape[1]:
        for n in range(rows):
            add_row(source, j, d_table, lookups[i, n + 1], rest)
