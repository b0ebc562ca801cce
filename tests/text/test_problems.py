import hashlib
import json

import numpy as np
import pytest

import knucklebones_env as kb
from knucklebones_env import text
from knucklebones_env.errors import InputError
from knucklebones_env.game.rows import decode
from knucklebones_env.text import frozen
from support import COMBINATIONS, FIXTURES, every_combination, python


def digest(value):
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def played(moves, seed=0, **rules):
    """A state from random play, with a move to make."""
    rng, state = np.random.default_rng(seed), kb.State.start(**rules)
    for move in range(moves + 1):
        while state.roller is not None:
            state = state.roll(1 + int(rng.integers(state.rules.faces)))
        if move < moves:
            state = state.play(rng.choice(state.legal_actions))
    return state


def answers(problems, pick):
    rows = ([(v, row) for row, v in enumerate(p["values"], 1) if v is not None] for p in problems)
    return [f"Answer: {pick(legal)[1]}" for legal in rows]


def test_the_prompt_is_frozen():
    """A change to its words needs a new version, since scores depend on them."""
    prompts = []
    for rules in [*COMBINATIONS, {"faces": 2}, {"betting": True, "stake": 0, "games": 1}]:
        dice = {"hands": [[2, 1, 2], [1]]} if "open_hand" in rules else {"die": 2}
        prompts.append(text.prompt(kb.State.at("212,1,-/-,22,1", **dice, **rules)))
    assert (text.PROMPT_VERSION, digest(prompts)) == (2, "4b6896066a0c3162")
    assert len(set(prompts)) == len(prompts)


@every_combination
def test_the_prompt_shows_just_what_the_mover_sees(rules):
    for moves in (7, 8):
        state = played(moves, **rules)
        seen = kb.State.from_observation(state.observation(), **rules)
        assert text.prompt(state) == text.prompt(seen)


def test_the_prompt_has_the_movers_side_first():
    shown = text.prompt(kb.State.start("545,-,1/-,66,-", first=1).roll(3))
    own = "Your grid (score 24; _ is an empty cell):\nRow 1: [_ _ _]\nRow 2: [6 6 _]\n"
    assert shown.index(own) < shown.index("Row 1: [4 5 5]") < shown.index("You rolled a 3.")


def test_a_state_with_no_move_has_no_prompt():
    with pytest.raises(InputError, match="must be rolled"):
        text.prompt(kb.State.start())
    with pytest.raises(InputError, match="is over"):
        text.prompt(kb.State.at("123,123,12/-,-,-", die=1).play(2))


@pytest.mark.parametrize(
    ("split", "whole", "first"),
    [
        ("test", "8ea99bfd5ac0e32a", "d38a36baf88f3b0d"),
        ("train", "8a5368e8d2018936", "be0a9888fb62f428"),
    ],
)
def test_the_problems_are_frozen(split, whole, first):
    chosen, ids = frozen.shuffled(None, split, 0)
    values = np.nan_to_num(chosen.values.astype(float) * 65534, nan=-1).round().tolist()
    parts = ids, chosen.states["rows"].tolist(), chosen.states["die"].tolist(), values
    assert (frozen.VERSION, len(ids), digest(parts)) == (1, frozen.SIZES[split], whole)
    assert digest(text.problems(20, split=split, seed=1)) == first
    assert (np.nanmax(chosen.values, axis=1) - np.nanmin(chosen.values, axis=1)).min() >= 0.01


def test_stored_problems_are_drawn_again_and_scored():
    stored = list(map(json.loads, (FIXTURES / "problems-v1.jsonl").read_text().splitlines()))
    assert stored == text.problems(3, seed=1) + text.problems(3, split="train", seed=1)
    assert text.score(stored, answers(stored, max))["best_moves"] == 1


def test_training_problems_share_no_grids_with_the_test_problems():
    def boards(split):
        rows = frozen.shuffled(None, split, 0)[0].states["rows"]
        faces = {code: tuple(sorted(decode(code))) for code in np.unique(rows).tolist()}
        sides = ([map(faces.get, side) for side in board] for board in rows.tolist())
        return {tuple(sorted(zip(*board, strict=True))) for board in sides}

    assert not boards("train") & boards("test")


def test_a_seed_moves_rows_with_their_values():
    def rows(problem):
        own, facing = (side.split(",") for side in problem["position"].split("/"))
        return list(zip(own, facing, map(str, problem["values"]), strict=True))

    one, other = text.problems(300, seed=0), text.problems(300, seed=1)
    assert one[:50] == text.problems(50) == json.loads(json.dumps(one[:50], allow_nan=False))
    assert [p["id"] for p in one] == [p["id"] for p in other]
    assert [sorted(rows(p)) for p in one] == [sorted(rows(p)) for p in other]
    assert sum(rows(p) != rows(q) for p, q in zip(one, other, strict=True)) > 200
    best = [answer[-1] for answer in answers(one, max)]
    assert all(75 < best.count(row) < 125 for row in "123")


def test_the_values_belong_to_the_positions_shown():
    problems, judge = text.problems(200, seed=3), kb.load_judge()
    states = [kb.State.at(p["position"], die=p["die"]) for p in problems]
    assert [text.prompt(state) for state in states] == [p["prompt"] for p in problems]
    estimates = judge.move_values([state.observation()["observation"] for state in states])
    values = np.array([p["values"] for p in problems], float)
    assert (np.isnan(values) == np.isnan(estimates)).all()
    assert np.nanmean(np.abs(values - estimates)) < 0.01  # the learned judge's own error


def test_scores_run_from_the_best_moves_to_the_worst():
    problems = text.problems(100)
    best, worst = (text.score(problems, answers(problems, pick)) for pick in (max, min))
    assert (best["regret"], best["best_moves"], best["unreadable"], best["illegal"]) == (0, 1, 0, 0)
    values = np.array([p["values"] for p in problems], float)
    spread = 100 * (np.nanmax(values, axis=1) - np.nanmin(values, axis=1)).mean()
    assert worst["low"] < worst["regret"] == pytest.approx(spread)
    assert (worst["best_moves"], worst["legal_regret"]) == (0, pytest.approx(spread))
    silent = text.score(problems, [None] * 100)
    assert silent["cost"] == pytest.approx(100 * np.nanmax(values, axis=1).mean())
    assert [silent[key] for key in ("regret", "low", "high", "legal_regret")] == [None] * 4
    assert worst["cost"] == pytest.approx(worst["regret"])


def test_withholding_bad_moves_cannot_lower_the_cost():
    problems = text.problems(100)
    worst = answers(problems, min)
    some = [*worst[:1], *[None] * 99]
    result = text.score(problems, some)
    assert result["cost"] > text.score(problems, worst)["cost"]
    assert (result["low"], result["high"]) == (0, 100)  # one move says nothing of the regret
    rewards = text.reward(some, [each["values"] for each in problems])
    assert result["cost"] == pytest.approx(-100 * np.mean(rewards))


def test_faults_are_counted_apart_from_bad_play():
    replies = ["Answer: 3", "Answer: 2", "Answer: 1", "Hm.", text.CutOff("Answer: 3"), "<think>So"]
    result = text.score([{"values": [None, 0.4, 0.6]}] * 6, replies)
    assert [6 * result[key] for key in ("best_moves", "illegal", "unreadable", "cut_off")] == [
        *(1, 1, 1, 2)
    ]
    assert (result["cost"], result["regret"]) == pytest.approx(((20 + 4 * 60) / 6, 10))


def test_the_reward_takes_text_or_messages_and_any_other_columns():
    replies = ["Answer: 3", "Answer: 2", "Answer: 1", "Hm."]
    chats = [[{"role": "assistant", "content": reply}] for reply in replies]
    for completions, masked in ((replies, None), (chats, np.nan)):
        result = text.reward(completions=completions, values=[[masked, 0.5, 0.75]] * 4, stage=[])
        assert result == [0, -0.25, -0.75, -0.75]
        assert {type(each) for each in result} == {float}


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: text.problems(10_001), "from 1 to 10000"),
        (lambda: text.problems(5, split="tset"), "Did you mean 'test'"),
        (lambda: text.problems(5, seed=-1), "seed must be"),
        (lambda: text.score(text.problems(2), ["1"]), "1 answers for 2 problems"),
        (lambda: text.score(text.problems(2), "12"), "must be a list"),
        (lambda: text.score([], []), "one or more problems"),
        (lambda: text.reward(["1"]), "column 'values'"),
        (lambda: text.reward(["1"], values=[[None] * 3]), "from 0 to 1"),
        (lambda: text.reward(["1"] * 3, values=[0.1, 0.2, 0.3]), "from 0 to 1"),
        (lambda: text.agent("gpt"), "takes a function"),
    ],
)
def test_bad_input_is_refused(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_the_import_is_light():
    heavy = ["numba", "scipy", "torch", "inspect_ai", "trl"]
    code = "from knucklebones_env import text; print(text.reward(['2'], values=[[0, 1, 0]]))"
    done = python(code, without=heavy)
    assert done.stdout == "[0.0]\n", done.stderr
