"""One interface to values, whether they come from a table or a net."""

import json

import numpy as np
import pytest

import knucklebones_env as kb
from knucklebones_env.evaluation.gap import measure_gap, play_for_gap
from knucklebones_env.evaluation.match import play_match
from knucklebones_env.game.state import structs_of
from knucklebones_env.judges.base import Judge
from knucklebones_env.judges.find import is_quick_to_solve
from knucklebones_env.judges.search import SelectiveExpectimax
from support import SWITCHES, every_combination, python, random_legal, solve_once

SOLVED = [
    {"faces": 2},
    {"faces": 2, "lines": True},
    {"faces": 2, "open_hand": True},
    {"faces": 2, "betting": True, "games": 2, "purse": [1] * 9},
]


@pytest.fixture(params=SOLVED, ids=lambda rules: str(kb.Rules(**rules)))
def solved(request):
    solve_once(**request.param)
    return request.param


def after_random_moves(rules, games=64, moves=11):
    env, rng = kb.BatchEnv(games, **rules), np.random.default_rng(0)
    step = env.reset(seed=0)
    for _ in range(moves):
        step = env.step(random_legal(step.masks, rng))
    return env, step


class Poor(Judge):
    """Nothing like the true values, and biased as well."""

    exact = False

    def __init__(self, rules):
        self.rules = rules

    def state_values(self, states):
        mixed = states["rows"].sum(axis=(1, 2)) + states["hands"][:, 0] @ np.arange(1, 7)
        return 0.7 + 0.3 * np.sin(mixed)


def test_move_values_are_those_of_playing_on(solved):
    """Each is the mean over the next rolls of the best move there, by the public State alone."""
    judge, (env, step) = kb.load_judge(**solved), after_random_moves(solved, games=6, moves=15)

    def value(state, player):
        if state.over:
            return (state.rewards[player] + 1) / 2
        if state.roller is not None:
            return np.mean([value(state.roll(face), player) for face in (1, 2)])
        top = np.nanmax(judge.move_values(*(part[None] for part in state.observation().values())))
        return top if state.mover == player else 1 - top

    values = judge.move_values(step.observations, step.masks)
    assert judge.exact
    assert (np.isnan(values) == (step.masks == 0)).all()
    for game, action in np.argwhere(step.masks):
        state = env.snapshot(game)
        assert values[game, action] == pytest.approx(
            value(state.play(action), state.mover), abs=1e-5
        )


def test_a_masked_move_and_a_waiting_observer_have_no_value(solved):
    judge, (env, step) = kb.load_judge(**solved), after_random_moves(solved)
    assert np.isnan(judge.move_values(step.observations, 0 * step.masks)).all()
    waiting = env.snapshot(0).observation(1 - env.snapshot(0).mover)["observation"]
    unrolled = kb.State.start(**solved).observation()["observation"]
    assert np.isnan(judge.move_values([waiting, unrolled])).all()
    with pytest.raises(ValueError, match="masks"):
        judge.move_values(step.observations, step.masks[1:])
    with pytest.raises(ValueError, match="bservation"):
        judge.move_values(step.observations / 3, step.masks)


def test_search_changes_no_exact_value(solved):
    judge, (env, _) = kb.load_judge(**solved), after_random_moves(solved)
    states = structs_of(map(env.snapshot, range(64)), judge.rules)
    np.testing.assert_allclose(
        SelectiveExpectimax(judge, 36).action_values(states), judge.action_values(states), atol=1e-5
    )


def test_search_finds_the_end_of_a_game_whatever_the_judge():
    state = kb.State.at("111,111,1/22,-,-", hands=([1, 2], []), faces=2, open_hand=True)
    values = SelectiveExpectimax(Poor(state.rules), 6).action_values(
        structs_of([state], state.rules)
    )
    assert values[0, [2, 5]].tolist() == [1, 1]


def test_perfect_play_has_no_gap_and_no_result_but_luck(solved):
    card = kb.evaluate("perfect", ["perfect", "champion"], rules=solved, games=40)
    for result in card["results"]:
        assert list(result["adjusted"].values()) == pytest.approx([0.5] * 3, abs=1e-4)
    assert kb.gap("perfect", rules=solved, games=40)["points"] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(
    ("rules", "agent", "exact"), [(SOLVED[0], "greedy", 44.27), (SOLVED[1], "random", 41.37)]
)
def test_a_gap_matches_an_independent_solver(rules, agent, exact):
    solve_once(**rules)
    gap = kb.gap(agent, rules=rules, games=20_000)
    assert gap["exact"]
    assert gap["points"] == pytest.approx(exact, abs=gap["high"] - gap["low"])


def test_the_gap_by_itself_asks_few_questions_and_equals_the_cards():
    calls = []
    gap = kb.gap(lambda seen: calls.append(1) or seen["action_mask"].argmax(), games=10)
    assert len(calls) < 300
    assert not gap["exact"]
    assert kb.gap("lines", games=20) == kb.evaluate("lines", games=20)["gap"]


def test_worst_moves_can_be_analyzed_and_do_not_depend_on_the_batch(solved):
    agent, judge = kb.load_opponent("random", **solved), kb.load_judge(**solved)
    played, other = (play_for_gap(agent, judge, 30, 0, batch_size=size) for size in (30, 7))
    assert (played.gap(), played.worst.moves()) == (other.gap(), other.worst.moves())
    assert len(played.worst.moves()) == 3
    for move in played.worst.moves():
        values, action, regret = (move.pop(key) for key in ("values", "action", "regret"))
        assert list(kb.analyze(**move, **solved).values) == values
        assert regret == pytest.approx(100 * (max(filter(None, values)) - values[action]), abs=0.01)


@every_combination
def test_luck_has_a_mean_of_zero_under_a_poor_judge(rules):
    players = [kb.load_opponent(name, **rules) for name in ("greedy", "random")]
    match = play_match(*players, games=4000, seed=0, judge=Poor(players[0].rules))
    luck = match.luck.reshape(-1, 2).mean(axis=1)
    assert match.luck.std() > 0.2
    assert abs(luck.mean()) < 3.5 * luck.std() / len(luck) ** 0.5


def test_a_variations_adjusted_score_is_the_exact_one_at_any_batch_size():
    rules = SOLVED[1]
    solve_once(**rules)
    whole, split = (
        kb.evaluate("greedy", "expectimax:2", rules=rules, games=3000, batch_size=size)["results"]
        for size in (3000, 1100)
    )
    score, low, high = whole[0]["adjusted"].values()
    assert whole == split
    assert high - low < whole[0]["high"] - whole[0]["low"]
    exact = kb.policy_values("greedy", "expectimax:2", rules, error=1e-3).score
    assert score == pytest.approx(exact, abs=high - low)


def test_a_review_adds_up_to_the_result(solved, tmp_path):
    kb.record_games("greedy", "perfect", tmp_path / "games.jsonl", rules=solved, games=2)
    for record in kb.read_records(tmp_path / "games.jsonl"):
        review = kb.review(record)
        assert review.exact
        assert [move.action for move in review] == list(record.actions)
        assert review.result == (record.rewards[0] + 1) / 2
        assert review.unexplained == pytest.approx(0, abs=1e-4)
        assert review.regret[1] == 0 < review.regret[0]
        for move in review:
            top = max(value for value in move.values if value is not None)
            assert move.regret == pytest.approx(top - move.values[move.action], abs=2e-6)
            assert move.player == 0 or move.action in move.best


def test_a_review_of_a_forfeit_and_of_no_moves(small_tables):
    record = kb.GameRecord(kb.Rules(faces=3), 0, (2,), (0,), position="111,-,-/-,-,-", forfeit=True)
    (move,) = kb.review(record)
    assert (move.expected, move.values[0]) == (0, None)
    assert move.regret == pytest.approx(max(move.values[1:]), abs=1e-6)
    empty = kb.review(kb.GameRecord(kb.Rules(faces=3), 0, (), ()))
    assert (len(empty), empty.start) == (0, pytest.approx(0.498523, abs=1e-5))


@pytest.mark.parametrize(
    ("rules", "command"),
    [
        ({"faces": 3, "lines": True}, "solve"),
        ({"lines": True, "betting": True}, "judge --rules lines=true --rules betting=true"),
        ({"betting": True, "stake": 4}, "judge --rules betting=true --rules stake=4"),
        ({"betting": True, "purse": [2] * 9}, 'judge --rules betting=true --rules "purse='),
    ],
)
def test_without_a_judge_the_error_names_the_command(rules, command, tmp_path, monkeypatch):
    monkeypatch.setenv("KNUCKLEBONES_HOME", str(tmp_path))
    loaders = [kb.load_judge, lambda **options: kb.load_opponent("champion", **options)]
    for load in loaders[: 1 if is_quick_to_solve(kb.Rules(**rules)) else 2]:
        with pytest.raises(ValueError, match=f"knucklebones {command}"):
            load(**rules)


def test_an_estimate_never_plays_as_perfect():
    with pytest.raises(ValueError, match="lines=true"):
        kb.load_opponent("perfect", lines=True)


@pytest.mark.parametrize("name", SWITCHES)
def test_each_variation_has_a_labelled_gap_without_torch(name):
    code = "from knucklebones_env.cli import main; main(sys.argv[1:])"
    arguments = ("evaluate", name, "--rules", f"{name}=true", "--games", 20, "--json")
    done = python(code, *arguments, without=["torch"])
    card = json.loads(done.stdout)
    assert card["gap"]["points"] > 1
    assert not card["gap"]["exact"]
    assert len(card["worst_moves"]) == 3


@pytest.mark.parametrize("name", SWITCHES)
def test_each_variations_champion_beats_its_ppo_agent(name):
    games = 40 if name == "open_hand" else 200  # its champion is far slower, and far stronger
    result = kb.evaluate("champion", name, rules={name: True}, games=games)["results"][0]
    assert result["adjusted"]["low"] > 0.5


@pytest.mark.slow
def test_an_estimated_gap_of_open_hand_is_what_the_champion_takes():
    """The bare net's regrets would put it above the 50 points that there are to lose."""
    gap = kb.gap("greedy", rules={"open_hand": True}, games=100)
    assert 35 < gap["points"] < 50


def test_an_estimate_that_its_own_games_belie_bounds_nothing(caplog):
    kb.gap("greedy", rules={"lines": True}, games=40)
    assert "too rough" not in caplog.text
    agent = kb.load_opponent("greedy", lines=True)
    gap = measure_gap(agent, Poor(agent.rules), 200, 0)
    assert gap["low"] <= 0 and gap["high"] == 50 and "too rough" in caplog.text


def test_analyze_reads_hands_and_purses(cli):
    position, flags = "12,-,1/-,44,-", ("--json", "--rules")
    hands = cli("analyze", position, "--hands", "2x1, 5/34", *flags, "open_hand=true")
    analysis = kb.analyze(position, hands=([1, 1, 5], [3, 4]), open_hand=True)
    assert json.loads(hands.out) == {"values": list(analysis.values), "exact": False}

    def best(purses):
        last = ("--die", 4, "--games-left", 0, "--purses", purses)
        return max(
            json.loads(cli("analyze", position, *last, *flags, "betting=true").out)["values"]
        )

    assert best("8x1/28x1") < 0.1 < best("18x1/18x1") < 0.9 < best("28x1/8x1")
