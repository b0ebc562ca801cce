import logging

import numpy as np
import pytest

import knucklebones_env as kb
from knucklebones_env.agents.base import games_of
from knucklebones_env.agents.load import as_opponent
from knucklebones_env.errors import InputError
from knucklebones_env.evaluation.exact import tabulated
from knucklebones_env.evaluation.match import play_match
from knucklebones_env.game.options import Rules
from knucklebones_env.solver.general.backups import ONE
from knucklebones_env.solver.general.iteration import Policy, ValueIteration
from knucklebones_env.solver.general.space import Space
from knucklebones_env.solver.policies.forward import score_bounds
from knucklebones_env.solver.policies.self_play import narrow_bounds
from knucklebones_env.solver.policies.tabulate import look_up, tabulate
from knucklebones_env.solver.policies.value_bounds import bound_values
from knucklebones_env.solver.size import is_measurable
from support import solve_once

TWO = {"faces": 2}


class Lopsided:
    """A policy with no symmetry at all, between rows or anything else."""

    def __init__(self, seed):
        self.weights = np.random.default_rng(seed).normal(size=(200, 18))
        self.batches = []

    def probabilities(self, observations, masks):
        self.batches.append(len(masks))
        odds = np.exp(
            np.sin(observations @ self.weights[: observations.shape[1], : masks.shape[1]])
        )
        return odds * masks / (odds * masks).sum(axis=1, keepdims=True)


class Careless:
    """Takes the first row, even when it is full, unless it holds a 2."""

    def act_batch(self, observations, masks):
        return np.where(observations[:, 37], 2 - masks[:, ::-1].argmax(axis=1), 0)


def everything_seen(game):
    return games_of(game.rules, game.structs()).observe()


def played_score(agent, against, rules, games=20_000):
    """The agent's score by counting, and four standard errors."""
    players = (as_opponent(player, Rules(**rules)) for player in (agent, against))
    won = float(play_match(*players, games=games, seed=0).scores.mean())
    return pytest.approx(won, abs=4 * np.sqrt(won * (1 - won) / games))


@pytest.mark.parametrize(
    ("rules", "agent", "score"),
    [
        (TWO, "random", 0.974280),
        (TWO, "greedy", 0.989128),
        (TWO | {"lines": True}, "random", 0.970821),
    ],
)
def test_best_responses_have_their_known_scores(rules, agent, score):
    response = kb.best_response(agent, rules)
    assert response.exact
    assert response.low <= response.score <= response.high <= response.low + 2 * response.error
    assert response.score == pytest.approx(score, abs=2e-6)
    assert response.exploitability == pytest.approx(100 * (score - 0.5), abs=2e-4)


def test_a_pair_has_its_known_score():
    assert kb.policy_values("greedy", rules=TWO).score == pytest.approx(0.675855, abs=2e-6)


def test_a_best_response_agrees_with_a_naive_one_everywhere_and_scores_what_it_says(naive):
    game, agent = naive(), Lopsided(0)
    response = kb.best_response(agent, TWO)
    assert len(game.states) == 94_920
    assert sum(agent.batches) == 97_322  # with those that can be set up, but never reached
    assert len(agent.batches) < 150

    seen = everything_seen(game)
    scores, options = game.solve(None, agent.probabilities(*seen))
    assert response.score == pytest.approx(scores.mean(), abs=5e-6)
    chosen = options[np.arange(len(options)), response.act_batch(*seen)]
    assert (options.max(axis=1) - chosen).max() < 1e-5
    assert response.score == played_score(response, agent, TWO)


def test_policy_values_agree_with_naive_ones_everywhere_and_with_play(naive):
    game, agent, other = naive(), Lopsided(1), Lopsided(2)
    truth, seen = kb.policy_values(agent, other, TWO), everything_seen(game)
    probs = agent.probabilities(*seen)
    scores, options = game.solve(probs, other.probabilities(*seen))
    assert truth.score == pytest.approx(scores.mean(), abs=5e-6)
    assert truth.score == played_score(agent, other, TWO)

    agent.weights *= 2  # training that goes on afterwards changes nothing
    values, options = (probs * options).sum(axis=1), np.where(seen[1], options, np.nan)
    np.testing.assert_allclose(truth.move_values(*seen), options, atol=5e-6)
    np.testing.assert_allclose(truth.values(*seen), values, atol=5e-6)
    np.testing.assert_allclose(truth.advantages(*seen), options - values[:, None], atol=5e-6)

    as_second = game.structs()
    as_second["rows"], as_second["turn"] = as_second["rows"][:, ::-1], 1
    np.testing.assert_allclose(truth.seated(1).mover_values(as_second), values, atol=5e-6)
    waiting = kb.State.start(faces=2).roll(1).observation(1)
    assert np.isnan(truth.values([waiting["observation"]], [waiting["action_mask"]])).all()


def test_an_illegal_move_is_a_forfeit(naive):
    game, seen = naive(), everything_seen(naive())
    probs = np.eye(3)[Careless().act_batch(*seen)]
    scores, _ = game.solve(probs, seen[1] / seen[1].sum(axis=1, keepdims=True))
    truth = kb.policy_values(Careless(), rules=TWO)
    assert truth.score == pytest.approx(scores.mean(), abs=5e-6)
    assert truth.score == played_score(Careless(), "random", TWO)
    full = kb.State.start("111,-,-/-,-,-", faces=2).roll(1).observation()
    assert truth.values([full["observation"]], [full["action_mask"]]) == 0


@pytest.mark.parametrize(
    "options", [{"open_hand": True}, {"betting": True, "purse": (1,) * 9, "games": 2}], ids=str
)
def test_the_bounds_hold_for_hands_and_matches(options):
    """With rows merged and few sweeps, which is all that is quick enough here."""
    rules = Rules(faces=2, **options)
    space, table = Space(rules, merged=True), solve_once(faces=2, **options)
    perfect = kb.load_opponent("perfect", **rules.options())

    def ask(states):
        games = games_of(rules, states)
        return perfect.action_probs(games, games.all_indices)

    policy = tabulate(space, ask, lambda _: None)
    outcome = bound_values(
        space, (None, policy), error=0.01, max_sweeps=999, report=lambda *_: None
    )
    assert outcome.low <= 0.5 <= outcome.high
    assert abs(outcome.values / 2**30 - table._read(np.arange(space.cells)) / 2**30).max() <= (
        outcome.error + 1e-6
    )
    assert outcome.error <= 0.01


@pytest.mark.parametrize(
    "options", [{}, {"open_hand": True}, {"betting": True, "purse": (1,) * 9, "games": 2}], ids=str
)
def test_pushing_probability_forward_gives_the_score_that_value_iteration_does(options):
    rules = Rules(faces=2, **options)
    space, limits = Space(rules, merged=True), {"max_sweeps": 999, "report": lambda *_: None}

    def policy(name, share):
        """What is missing from a `share` below 1 is the probability of a forfeit."""
        player = kb.load_opponent(name, **rules.options())

        def ask(states):
            games = games_of(rules, states)
            return share * player.action_probs(games, games.all_indices)

        return tabulate(space, ask, lambda _: None)

    policies = policy("greedy", 1), policy("random", 0.99)
    low, high = score_bounds(space, policies, error=1e-5, **limits)
    outcome = bound_values(space, policies, error=1e-4 if rules.classic else 2e-3, **limits)
    assert high - low <= 2e-5 and outcome.low <= high and low <= outcome.high


@pytest.mark.parametrize("names", [("random", "greedy"), ("greedy", "expectimax:2")], ids=str)
def test_extrapolated_bounds_hold_wherever_the_sweeps_stop(names):
    truth = kb.policy_values(*names, TWO, error=1e-6)
    tables = [tabulated(name, truth.rules) for name in names]
    widths = []
    for sweeps in (*range(1, 13), 20, 40, 999):
        low, high = score_bounds(
            tables[0].space,
            (tables[0].policy, tables[1].policy),
            error=1e-7,
            max_sweeps=sweeps,
            report=lambda *_: None,
        )
        assert 0 <= low <= truth.high and truth.low <= high <= 1
        widths.append(high - low)
    assert widths[0] > 0.5 and widths[-1] <= 2e-7


def test_a_deep_search_is_asked_about_one_order_of_rows_and_gives_the_same_policy():
    search = kb.load_opponent("expectimax:3", faces=2)
    every_order = tabulated("sample:expectimax:3", search.rules).policy
    np.testing.assert_array_equal(
        tabulated(search, search.rules).policy.weights, every_order.weights
    )


def test_a_policy_against_itself_needs_one_bound_and_gives_the_same_values():
    alone = kb.policy_values("random", "random", TWO, error=1e-4)
    twice = kb.policy_values("random", "sample:random", TWO, error=1e-4)
    np.testing.assert_allclose(alone._bounds.values, twice._bounds.values, atol=1e-4 * 2**30)
    assert alone.exact and alone.low < 0.5 < alone.high


@pytest.mark.parametrize("name", ["random", "greedy"])
def test_bounds_from_the_residual_hold_wherever_the_sweeps_stop(name):
    table = tabulated(name, Rules(**TWO))
    space, policy, quiet = table.space, table.policy, lambda *_: None
    copy = Policy(*policy)  # another object, so that the truth is from interval iteration alone
    truth = bound_values(space, (policy, copy), error=1e-6, max_sweeps=20_000, report=quiet)
    slack, widths = truth.error * ONE, []
    for sweeps in (1, 5, 30, 60, 90, 120, 5000):
        low, high = bounds = np.zeros((2, space.cells), np.uint32)
        limits = {"error": 1e-7, "max_sweeps": sweeps, "on_sweep": quiet}
        assert narrow_bounds(ValueIteration(space), policy, bounds, **limits) <= sweeps
        assert (low <= truth.values[0] + slack).all() and (truth.values[0] - slack <= high).all()
        widths.append((high - low).max() / ONE)
    assert widths[0] == 1 and widths[-1] < 1e-4


def test_probabilities_are_kept_when_a_byte_stops_being_enough(naive):
    class Wavering(Lopsided):
        def probabilities(self, observations, masks):
            sure = np.eye(3)[masks.argmax(axis=1)]
            emptier = observations[:, :36].sum(axis=1, keepdims=True) < 8
            return np.where(emptier, super().probabilities(observations, masks), sure)

    known = tabulated(Wavering(0), Rules(faces=2))
    expected = Wavering(0).probabilities(*everything_seen(naive()))
    np.testing.assert_allclose(
        look_up(known.space, known.policy, naive().structs()), expected, atol=2e-9
    )
    assert tabulated("greedy", Rules(faces=2)).policy.weights.itemsize == 1


def test_an_error_that_is_not_reached_is_said_and_still_holds(caplog):
    steps = []
    with caplog.at_level(logging.WARNING):
        response = kb.best_response("greedy", TWO, max_sweeps=30, report=lambda *a: steps.append(a))
    assert not response.exact
    assert "was not reached in 30 sweeps" in caplog.text
    assert response.low < 0.989128 < response.high
    assert abs(response.score - 0.989128) <= response.error
    assert (97_322, 97_322, "97,322 positions") in steps


def test_the_limits():
    for switch, most in (("lines", 3), ("open_hand", 2), ("betting", 2), (None, 4)):
        options = {switch: True} if switch else {}
        covered = [n for n in range(2, 7) if is_measurable(Rules(faces=n, **options))]
        assert covered == list(range(2, most + 1))
    agent = Lopsided(0)
    for measure in (kb.best_response, kb.policy_values):
        with pytest.raises(InputError, match=r"billion positions.*train best_response.*faces=5"):
            measure(agent, rules={"faces": 5})
        for wrong in ({"error": 0}, {"error": float("nan")}, {"error": "1"}, {"max_sweeps": 0}):
            with pytest.raises(InputError, match=f"{next(iter(wrong))} must be"):
                measure(agent, rules=TWO, **wrong)
    with pytest.raises(InputError, match="neither the name"):
        kb.policy_values(agent, "gredy", TWO)
    assert agent.batches == []
