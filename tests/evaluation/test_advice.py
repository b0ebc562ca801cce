"""A move has one value, whether the coach, the review, the editor or `analyze` gives it."""

import json
from dataclasses import replace

import numpy as np
import pytest

import knucklebones_env as kb
from knucklebones_env.evaluation import review as reviewing
from knucklebones_env.evaluation.analysis import analyze_state
from knucklebones_env.play import recap
from knucklebones_env.web import bodies, editor

LATE = "125,3,64/3,45,21"
GAMES = [
    pytest.param({}, LATE, id="classic"),
    pytest.param({"lines": True}, LATE, id="lines"),
    pytest.param({"betting": True}, LATE, id="betting"),
    pytest.param({"open_hand": True}, LATE, id="open_hand"),
    pytest.param({"open_hand": True}, None, id="all of open_hand", marks=pytest.mark.slow),
]


def coached_game(rules, position):
    """Player 0 takes the coach's move against `greedy`. Gives the record, and all the advice."""
    state, random = kb.State.start(position, **rules), np.random.default_rng(2)
    rival, dice, actions, advice = kb.load_opponent("greedy", 0, **rules), [], [], {}
    while not state.over:
        if state.roller is not None:
            dice.append(int(random.integers(1, 7)))
            state = state.roll(dice[-1])
            continue
        if state.mover == 0:
            advice[len(actions)] = found = analyze_state(state)
        actions.append(rival.act(state.observation()) if state.mover else found.best[0])
        state = state.play(actions[-1])
    return kb.GameRecord(state.rules, 0, tuple(dice), tuple(actions), position=position), advice


@pytest.mark.parametrize(("rules", "position"), GAMES)
def test_the_advised_move_is_never_a_mistake_in_the_review(rules, position):
    record, advice = coached_game(rules, position)
    reviewing._estimated_advice.cache_clear()  # they agree by more than memory
    steps, review = recap.review(record).steps, kb.review(record)
    assert len(advice) > 2 and review.trusted and not review.exact
    for at, found in advice.items():
        assert not steps[at].judgement.mistake
        assert review[at].values == steps[at].judgement.values == found.values
        assert review[at].regret <= 1e-4


@pytest.mark.parametrize(("rules", "position"), GAMES[:-1])
def test_the_editor_and_analyze_give_the_reviews_values_from_either_seat(rules, position):
    for move in kb.review(coached_game(rules, position)[0])[:4]:
        state, turned = move.state, -1 if move.player else 1
        given = {"position": "/".join(state.position.split("/")[::turned])}
        hands = state.hands[::turned]
        given |= {"hands": hands} if state.rules.open_hand else {"die": hands[0][0]}
        if state.rules.betting:
            given |= {"purses": state.purses[::turned], "games_left": state.games_left}
            given["starts_next"] = state.starts_next ^ move.player
        assert kb.analyze(**given, **rules).values == move.values
        body = bodies.decode(json.dumps(given | {"rules": rules}).encode(), bodies.Analysis)
        assert editor.analysis(body)["values"] == move.values


@pytest.mark.parametrize(
    ("luck", "skill", "unexplained", "trusted"),
    [
        (0.09, 1.258, -0.847, False),
        (0.3, 0.1, 0.09, True),
        (0.2, 0.1, -0.09, False),
        (0.0, 0.0, 0.015, True),
        (0.0, 1.5, -0.3, False),
    ],
)
def test_a_split_is_not_trusted_where_the_judges_error_swamps_it(luck, skill, unexplained, trusted):
    empty = kb.review(kb.GameRecord(kb.Rules(lines=True), 0, (), ()))
    review = replace(empty, luck=(luck, 0), regret=(0, skill), unexplained=unexplained)
    assert review.trusted == trusted
