import hashlib

import numpy as np
import pytest

import knucklebones_env as kb
from knucklebones_env.evaluation.positions import SELECTION_FILE, selection, suite
from knucklebones_env.game.rows import decode
from support import solve_once


def positions(frozen):
    """Each with its die, whatever the order of its rows and of the dice in them."""
    faces = {code: sorted(decode(code)) for code in np.unique(frozen.states["rows"]).tolist()}
    return {
        str((sorted((faces[own], faces[other]) for own, other in zip(*rows, strict=True)), die))
        for rows, die in zip(frozen.states["rows"].tolist(), frozen.states["die"], strict=True)
    }


def test_the_selection_set_is_frozen_and_shares_no_position_with_the_suite():
    assert hashlib.sha256(SELECTION_FILE.read_bytes()).hexdigest()[:16] == "6f181484822250ef"
    picked_by, reported = positions(selection()), positions(suite())
    assert (len(picked_by), len(reported)) == (24_000, 100_002)
    assert not picked_by & reported


@pytest.mark.parametrize("name", ["greedy", "quick"])
def test_both_sets_measure_the_same_thing(name):
    one, other = (each.regrets(kb.load_opponent(name)).mean() for each in (selection(), suite()))
    assert one == pytest.approx(other, rel=0.1)


def test_regret_by_stage_is_that_of_the_classic_test_positions():
    found, frozen = kb.regret_by_stage("greedy"), suite().score(kb.load_opponent("greedy"))
    for name, part in {"all": frozen, **frozen["by_stage"]}.items():
        assert found[name]["low"] < found[name]["regret"] == part["regret"] < found[name]["high"]
    few = kb.regret_by_stage("greedy", positions=1000)["all"]
    assert few["positions"] == 1000
    assert few["low"] < frozen["regret"] < few["high"]


@pytest.mark.parametrize(
    "variation",
    [{}, *(pytest.param({name: True}, marks=pytest.mark.slow) for name in ("lines", "open_hand"))],
)
def test_any_solved_game_has_regret_by_stage(variation):
    solve_once(**(rules := {"faces": 2} | variation))
    perfect, random = (kb.regret_by_stage(name, rules=rules) for name in ("perfect", "random"))
    assert list(random) == ["all", "early", "middle", "late"]
    assert sum(part["positions"] for part in random.values()) == 2 * 10_000
    for stage, part in random.items():
        assert (perfect[stage]["regret"], perfect[stage]["best_moves"]) == (0, 1)
        assert part["low"] > 0
        assert part["best_moves"] < 0.7  # each position has a real choice


def test_the_card_of_a_small_game_has_it(cli, small_tables):
    card = kb.evaluate("greedy", rules={"faces": 2}, games=2)
    assert card["regret_by_stage"] == kb.regret_by_stage("greedy", rules={"faces": 2})
    assert card["suite"] is None
    shown = cli("evaluate", "greedy", "--games", 2, "--rules", "faces=2").out
    assert "{regret:.3f} [{low:.3f}".format(**card["regret_by_stage"]["late"]) in shown
