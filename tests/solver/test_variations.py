import errno
import gzip
import hashlib
import itertools
import json
import math
import os
import pickle
from dataclasses import replace

import numpy as np
import pytest

import knucklebones_env as kb
from knucklebones_env.errors import InputError, NewerFormatError
from knucklebones_env.game.options import Rules
from knucklebones_env.game.state import openings, structs_of
from knucklebones_env.solver import MissingTableError, is_solvable, open_table
from knucklebones_env.solver.general.space import Space
from knucklebones_env.solver.size import Size
from knucklebones_env.solver.solve import solve
from knucklebones_env.solver.storage import HEADER_BYTES, Header, draft_path, table_path
from oracle import Oracle
from support import FIXTURES, solve_once

LINES = Rules(faces=2, lines=True)
FLAGS = ("--rules", "lines=true", "--rules", "faces=2")
SHORT_MATCH = {"betting": True, "purse": (1,) * 9, "games": 2, "stake": 7}
MIXED_PURSE = {"betting": True, "purse": (1,) * 8 + (5,), "games": 1, "stake": 2}


def solved_judge(**options):
    solve_once(faces=2, **options)
    return kb.load_judge(faces=2, **options)


def assert_same_values(one, other):
    assert one.path != other.path
    cells = np.arange(one.space.cells)
    np.testing.assert_allclose(one._read(cells) / 2**30, other._read(cells) / 2**30, atol=1e-6)


@pytest.fixture(scope="module")
def lines_table(home):
    return solve_once(faces=2, lines=True)


@pytest.mark.parametrize("options", [{"lines": True}, {"open_hand": True}, SHORT_MATCH], ids=str)
def test_every_reachable_value_agrees_with_a_naive_solver(naive, options):
    game = naive(sort_rows="lines" not in options, **options)
    expected = game.solve(None)[1]
    values = np.nan_to_num(solved_judge(**options).action_values(game.structs()))
    assert abs(values[:, : expected.shape[1]] - expected).max() < 1e-5


@pytest.mark.parametrize(("switch", "first_player"), [("lines", 0.497316), ("open_hand", 0.513831)])
def test_variations_have_their_known_values(cli, switch, first_player):
    result = json.loads(cli("solve", "--rules", f"{switch}=true", "--faces", 2, "--json").out)
    assert result["first_player"] == pytest.approx(first_player, abs=1e-6)
    assert 0 < result["bellman_error"] < 1e-8
    assert result.keys() == json.loads(cli("solve", "--faces", 2, "--json").out).keys()


def any_position(rules, rng):
    """An oracle's game with player 0 to move, which play may never reach."""
    game = Oracle(itertools.repeat(1), 0, **rules.options())
    while True:
        for row in range(3):
            own = rng.integers(1, 3, rng.integers(4)).tolist()
            facing = rng.integers(1, 3, rng.integers(4)).tolist()
            game.grids[0][row], game.grids[1][row] = own, [d for d in facing if d not in own]
        if rules.betting:
            dice = rng.permutation(rules.purse * 2).tolist()
            split = rng.integers(len(dice))
            game.purses = [sorted(dice[:split]), sorted(dice[split:])]
            game.games_left, game.starter = rng.integers([rules.games, 2]).tolist()
        owned = [min(9, len(purse)) if rules.betting else 9 for purse in game.purses]
        room = [owned[player] - game.on_grid(player) for player in range(2)]
        if min(room) > 0:
            break
    held = rng.integers([1, 0], np.add(room, 1)) if rules.open_hand else (1, 0)
    game.hands = [rng.integers(1, 3, count).tolist() for count in held]
    return game


def as_state(game, rules):
    """From the mover's side."""
    seats = (game.mover, 1 - game.mover)
    sides = (",".join("".join(map(str, row)) for row in game.grids[seat]) for seat in seats)
    more = {"hands": [game.hands[seat] for seat in seats]}
    if rules.betting:
        more["purses"] = [game.purses[seat] for seat in seats]
        more |= {"games_left": game.games_left, "starts_next": int(game.starter == game.mover)}
    return kb.State.at("/".join(sides), **more, **rules.options())


def oracle_value(game, action, judge):
    """A move's value by the oracle's rules, and the judge's values of the moves after it."""
    child = game.after(action)
    if child.rewards:
        return (child.rewards[0] + 1) / 2
    rolled = sum(map(len, game.hands)) == 1 or child.games_left != game.games_left
    hands, states, weights = child.hands, [], []
    for twos in itertools.product(*(range(len(hand) * rolled + 1) for hand in hands)):
        sizes = list(zip(map(len, hands), twos, strict=True))
        child.hands = [[2] * k + [1] * (n - k) for n, k in sizes] if rolled else hands
        states.append(as_state(child, judge.rules))
        weights.append(math.prod(math.comb(n, k) for n, k in sizes))
    best = np.nanmax(judge.action_values(structs_of(states, judge.rules)), axis=1)
    return abs(child.mover - np.average(best, weights=weights))


@pytest.mark.parametrize(
    "options", [{"lines": True}, {"open_hand": True}, SHORT_MATCH, MIXED_PURSE], ids=str
)
def test_any_position_that_can_be_set_up_has_the_value_that_the_oracle_implies(options):
    judge, rng = solved_judge(**options), np.random.default_rng(0)
    for _ in range(200):
        game = any_position(judge.rules, rng)
        values = judge.action_values(structs_of([as_state(game, judge.rules)], judge.rules))[0]
        assert np.flatnonzero(~np.isnan(values)).tolist() == game.legal()
        for action in game.legal():
            assert values[action] == pytest.approx(oracle_value(game, action, judge), abs=2e-7)


@pytest.mark.parametrize(
    ("options", "field", "value"),
    [
        ({"lines": True}, "die", 1),
        ({"lines": True}, "rows", [[3, 0, 0], [0, 0, 0]]),
        ({"lines": True}, "rows", [[1, 0, 0], [1, 0, 0]]),
        ({"lines": True}, "rows", [[0, 0, 0], [0o111] * 3]),
        ({"lines": True}, "lines", False),
        ({"open_hand": True}, "hands", [[1, 0, 0, 0, 0, 0], [0] * 6]),  # while dice are still due
        (SHORT_MATCH, "games_left", 2),
        (SHORT_MATCH, "stake", 1),
        (SHORT_MATCH, "purses", [[9] + [0] * 8, [8] + [0] * 8]),
        (SHORT_MATCH, "purses", [[18] + [0] * 8, [0] * 9]),
    ],
)
def test_a_struct_that_is_no_position_of_the_rules_is_refused(options, field, value):
    table = solve_once(faces=2, **options)
    states = openings(table.rules)
    assert table.state_values(states).sum() == pytest.approx(1)
    states[field][1] = value
    with pytest.raises(InputError, match="no value"):
        table.state_values(states)


@pytest.mark.parametrize(
    ("flags", "size"),
    [
        (["lines=true"], "1.01 trillion"),
        (["open_hand=true", "faces=4"], "29.5 billion"),
        (["betting=true", "faces=2", "purse=[1,2,3,4,5,6,7,8,9]", "games=99"], "billion"),
    ],
)
def test_rules_that_are_too_large_are_refused_with_their_size(own_home, cli, flags, size):
    outcome = cli("solve", *(part for flag in flags for part in ("--rules", flag)))
    assert outcome.code == 2
    assert f"{size} positions" in outcome.err
    assert not table_path(2).parent.exists()


def test_the_limits_and_the_estimates_of_size():
    for switch, most in (("lines", 4), ("open_hand", 3), ("betting", 3)):
        solvable = [n for n in range(2, 7) if is_solvable(Rules(faces=n, **{switch: True}))]
        assert solvable == list(range(2, most + 1))
        rules = Rules(faces=2, **{switch: True})
        for merged in (False, True):
            cells = Space(rules, merged=merged).cells
            assert Size(rules, merged=merged).cells == pytest.approx(cells, rel=0.4)
    with pytest.raises(MissingTableError, match="too large"):
        open_table(Rules(lines=True))


def test_an_interrupted_solve_goes_on_even_from_a_torn_save(lines_table, own_home):
    def interrupt(done, expected, message):
        if done == 40:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        solve(LINES, report=interrupt)
    with pytest.raises(MissingTableError, match=r"has not finished.* --rules lines=true`"):
        open_table(LINES)
    with draft_path(LINES).open("r+b") as stream:
        stream.seek(HEADER_BYTES)
        stream.write(b"\xff" * 50_000)
    reported = []
    assert_same_values(solve(LINES, report=lambda done, *_: reported.append(done)), lines_table)
    assert reported[0] == 40


def test_a_damaged_or_misnamed_table_is_refused_and_solved_again(lines_table, own_home):
    table_path(LINES).parent.mkdir()
    data = bytearray(lines_table.path.read_bytes())
    table_path(2).write_bytes(data)
    data[HEADER_BYTES + 12_345] ^= 1
    table_path(LINES).write_bytes(data)
    for rules in (Rules(faces=2), LINES):
        with pytest.raises(InputError, match=r"damaged.*knucklebones solve"):
            open_table(rules)
    assert_same_values(solve(LINES), lines_table)


def test_a_newer_table_is_left_alone(own_home):
    table_path(LINES).parent.mkdir()
    table_path(LINES).write_bytes(newer := replace(Header.of(LINES, 1, True), format=2).to_bytes())
    for use in (solve, open_table):
        with pytest.raises(NewerFormatError):
            use(LINES)
    assert table_path(LINES).read_bytes() == newer


def test_a_full_disk_names_the_file_and_loses_nothing(lines_table, own_home, cli, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        outcome = cli("solve", *FLAGS)
    assert outcome.code != 0
    assert str(draft_path(LINES)) in outcome.err
    assert_same_values(solve(LINES), lines_table)


def test_a_table_is_written_through_a_link(own_home, tmp_path):
    table_path(LINES).parent.mkdir()
    table_path(LINES).symlink_to(tmp_path / "elsewhere.table")
    table = pickle.loads(pickle.dumps(solve(LINES)))
    assert table_path(LINES).is_symlink()
    assert Header.read(tmp_path / "elsewhere.table") == table.header


def test_a_stored_table_opens_with_the_values_of_a_new_solve(lines_table, own_home):
    table_path(LINES).parent.mkdir()
    data = gzip.decompress((FIXTURES / "lines-faces-2-v1.table.gz").read_bytes())
    (table_path(LINES).parent / "lines-faces-2.table").write_bytes(data)
    assert_same_values(open_table(LINES), lines_table)


def layout_hash(rules):
    atlas = Space(rules, merged=True).atlas
    parts = (atlas.codes, atlas.boards, atlas.start, atlas.hands, atlas.key_of)
    digest = hashlib.sha256(table_path(rules).name.encode())
    for part in parts:
        digest.update(part.astype("<u4").tobytes())
    return digest.hexdigest()


def test_the_larger_tables_keep_their_names_and_layouts():
    """They are too large to store here, so their state spaces stand in for them."""
    for case in json.loads((FIXTURES / "variation-layouts-v1.json").read_text()):
        assert layout_hash(Rules.from_options(case["rules"])) == case["sha256"]
