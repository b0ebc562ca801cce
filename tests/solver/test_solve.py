import json
import pickle
import shutil
import subprocess
import time
from types import SimpleNamespace

import filelock
import numpy as np
import pytest

import knucklebones_env as kb
from knucklebones_env import machine
from knucklebones_env.errors import InputError
from knucklebones_env.game import rows
from knucklebones_env.game.duels import duels
from knucklebones_env.solver import storage
from knucklebones_env.solver.classic import table as table_module
from knucklebones_env.solver.classic.index import index
from knucklebones_env.solver.classic.table import Table
from knucklebones_env.solver.solve import solve
from knucklebones_env.solver.storage import BRICK, HEADER_BYTES, Header, table_path
from oracle import naive_solution
from support import command_line


def copied(table):
    path = table_path(table.duels.faces)
    path.parent.mkdir()
    return shutil.copy(table.path, path)


def assert_same_values(one, other):
    positions = np.random.default_rng(0).integers(0, len(one.duels), (20_000, 3), np.int16)
    np.testing.assert_allclose(one.after_move(positions), other.after_move(positions), atol=1e-6)


def test_the_counts_of_duels_and_the_size_of_the_full_table():
    assert len(duels()) == 3067
    assert len(index(6).tiles) * BRICK * 2 < 6.5e9


@pytest.mark.parametrize(("faces", "first_player"), [(2, 0.48987), (3, 0.49852)])
def test_small_games_have_their_known_values(small_tables, cli, faces, first_player):
    result = json.loads(cli("solve", "--faces", faces, "--json").out)
    assert result["first_player"] == pytest.approx(first_player, abs=1e-5)
    assert result["bellman_error"] < 1e-8


@pytest.mark.parametrize(("faces", "sweeps", "count"), [(2, 1500, 8444), (3, 300, 481_334)])
def test_every_value_agrees_with_a_naive_solver(small_tables, faces, sweeps, count):
    (pairs, positions, values), table = naive_solution(faces, sweeps), small_tables[faces]
    assert len(values) == count
    codes = np.array([list(map(rows.encode, pair)) for pair in pairs], np.uint16)[positions]
    just_moved = table.duels.of_rows(codes[..., 1], codes[..., 0])
    np.testing.assert_allclose(1 - table.after_move(just_moved), values, atol=2e-6)


def test_sixteen_bits_give_the_same_values_but_for_rounding(own_home, small_tables, monkeypatch):
    monkeypatch.setattr(table_module, "WIDE_UP_TO", 2)
    narrow, wide = solve(3), small_tables[3]
    assert narrow.path.stat().st_size < 0.51 * wide.path.stat().st_size
    assert 0 < narrow.header.bellman_error < 1 / 2**16
    everywhere = np.indices((len(wide.duels),) * 3, np.int16).reshape(3, -1).T
    errors = abs(narrow.after_move(everywhere) - wide.after_move(everywhere))
    assert errors.max() < 5e-4
    assert errors.mean() < 1e-4


def test_an_interrupted_solve_goes_on_from_its_save(own_home, small_tables):
    def interrupt(done, expected, message):
        if done == 40:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        solve(3, report=interrupt)
    with pytest.raises(InputError, match=r"has not finished.*solve --faces 3"):
        Table.open(3)
    reported = []
    assert_same_values(solve(3, report=lambda done, *_: reported.append(done)), small_tables[3])
    assert reported[0] == 40
    assert not table_path(3).with_suffix(".partial").exists()


def test_a_killed_solve_recovers_even_from_a_torn_save(own_home, small_tables, cli):
    draft = table_path(3).with_suffix(".partial")
    with subprocess.Popen(command_line("solve", "--faces", 3, "--save-every", 0)) as process:
        while not (draft.exists() and Header.read(draft)):
            assert process.poll() is None
            time.sleep(0.002)
        process.kill()
    with draft.open("r+b") as stream:
        stream.seek(HEADER_BYTES + 100_000)
        stream.write(b"\xff" * 50_000)
    assert cli("solve", "--faces", 3).code == 0
    assert_same_values(Table.open(3), small_tables[3])


def test_a_second_solve_is_refused_while_one_runs(own_home, cli):
    table_path(2).parent.mkdir()
    with filelock.FileLock(table_path(2).with_suffix(".lock")):
        outcome = cli("solve", "--faces", 2)
    assert outcome.code == 2
    assert "Another solve" in outcome.err


@pytest.mark.parametrize("place", [30, HEADER_BYTES + 12_345, -2, "cut", "empty"])
def test_a_damaged_table_is_refused_and_then_solved_again(own_home, small_tables, cli, place):
    path = copied(small_tables[2])
    data = bytearray(path.read_bytes())
    if isinstance(place, int):
        data[place] ^= 1
    path.write_bytes({"cut": data[:-100], "empty": b""}.get(place, data))
    outcome = cli("evaluate", "perfect", "--rules", "faces=2")
    assert outcome.code == 2
    assert "damaged" in outcome.err
    assert "knucklebones solve --faces 2" in outcome.err
    assert_same_values(solve(2), small_tables[2])


def test_a_large_table_checks_each_brick_as_it_is_read(own_home, small_tables, monkeypatch):
    monkeypatch.setattr(storage, "_CHECK_AT_ONCE", 0)
    path = copied(small_tables[2])
    with path.open("r+b") as stream:
        stream.seek(HEADER_BYTES + 7)
        stream.write(b"\x7f")
    table = Table.open(2)
    with pytest.raises(InputError, match="damaged"):
        assert_same_values(table, small_tables[2])


def test_a_newer_table_is_named_and_left_alone(own_home, cli):
    table_path(2).parent.mkdir()
    table_path(2).write_bytes(newer := Header(2, 1, True, format=2).to_bytes())
    assert "newer format" in cli("solve", "--faces", 2).err
    assert table_path(2).read_bytes() == newer


def test_too_little_memory_or_disk_is_refused_first(own_home, cli, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=10**9))
    monkeypatch.setattr(machine, "free_memory", lambda: 2 * 10**9)
    assert "6.75 GB of memory, and 2.00 GB is free" in cli("solve").err
    monkeypatch.setattr(machine, "free_memory", lambda: 10**11)
    assert "GB of disk" in cli("solve").err


def test_perfect_has_no_gap_and_survives_a_pickle(small_tables):
    perfect = pickle.loads(pickle.dumps(kb.load_opponent("perfect", faces=3)))
    card = kb.evaluate(perfect, games=200)
    source = {
        "exact": True,
        "judge": "table",
        "reference": "perfect",
        "judge_error": 0,
        "forfeits": 0,
    }
    assert card["gap"] == {"points": 0, "low": 0, "high": 0, "games": 200, **source}


def test_analyze_and_batched_values_agree(small_tables, cli):
    result = json.loads(
        cli("analyze", "-,123,2/11,-,3", "--die", 1, "--rules", "faces=3", "--json").out
    )
    state = kb.State.start("-,123,2/11,-,3", faces=3).roll(1)
    values = kb.move_values([state.observation(seat)["observation"] for seat in (0, 1)], faces=3)
    assert result["exact"]
    assert result["values"][1] is None
    np.testing.assert_allclose(np.array(result["values"], float), values[0], atol=1e-6)
    assert np.isnan(values[1]).all()
