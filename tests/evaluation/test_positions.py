import hashlib

import numpy as np
import pytest

import knucklebones_env as kb
from knucklebones_env.evaluation.positions import SELECTION_FILE, selection, suite
from knucklebones_env.game.rows import decode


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
