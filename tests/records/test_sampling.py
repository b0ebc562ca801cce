import numpy as np
import pytest

import knucklebones_env as kb
from knucklebones_env.errors import InputError

SMALL = {"faces": 2}


def boards(data):
    """Each pair of grids, whatever the order of its rows."""
    rows = data["observations"][:, :36].reshape(-1, 2, 3, 6).swapaxes(1, 2).reshape(-1, 3, 12)
    return np.unique(np.sort(rows.astype(np.int64) @ 4 ** np.arange(12), axis=1), axis=0)


@pytest.mark.parametrize(
    "rules", [SMALL, pytest.param(SMALL | {"open_hand": True}, marks=pytest.mark.slow)]
)
def test_positions_come_with_the_tables_values(rules):
    data = kb.sample_positions(3000, rules=rules)
    judge = kb.load_judge(**rules)
    assert judge.exact
    np.testing.assert_array_equal(data["values"], judge.move_values(data["observations"]))
    assert (np.isnan(data["values"]) == (data["masks"] == 0)).all()
    assert data["masks"].any(axis=1).all()
    assert set(data["stages"]) == {0, 1, 2}


def test_the_splits_share_no_grids_whatever_the_seeds():
    train = boards(kb.sample_positions(30_000, rules=SMALL, seed=1))
    test = boards(kb.sample_positions(10_000, rules=SMALL, split="test", seed=2))
    assert len(np.unique(np.concatenate([train, test]), axis=0)) == len(train) + len(test)
    assert len(train) > 2 * len(test) > 1000


def test_a_seed_gives_the_same_positions_at_any_count():
    few, many, other = (
        kb.sample_positions(count, rules=SMALL, seed=seed)["observations"]
        for count, seed in ((100, 0), (200, 0), (100, 1))
    )
    assert (few == many[:100]).all()
    assert (few != other).any()


@pytest.mark.parametrize(("stage", "low", "high"), [("early", 0, 7), ("late", 13, 16)])
def test_a_stage_keeps_to_its_dice(stage, low, high):
    data = kb.sample_positions(500, rules=SMALL, stage=stage)
    dice = data["observations"][:, :36].sum(axis=1)
    assert len(dice) == 500
    assert low <= dice.min() < dice.max() <= high


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"count": 0}, "count must be"),
        ({"count": 10**12}, "memory"),
        ({"split": "validation"}, "is not a split"),
        ({"stage": "mid"}, "is not a stage"),
        ({"rules": None}, "knucklebones solve"),
        ({"rules": {"lines": True}}, "too large to solve"),
    ],
)
def test_bad_input_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        kb.sample_positions(**{"count": 10, "rules": SMALL} | options)
