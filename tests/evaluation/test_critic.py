"""The card's exact figures, and what it says of a critic."""

import json
import threading
from types import SimpleNamespace

import numpy as np
import pytest

import knucklebones_env as kb
from knucklebones_env.agents.load import as_opponent
from knucklebones_env.evaluation import exact_card
from knucklebones_env.evaluation.critic import critic_error, measure_critic
from knucklebones_env.evaluation.intervals import ratio_interval
from knucklebones_env.game.options import Rules
from knucklebones_env.networks.architecture import Architecture
from knucklebones_env.networks.export import Export
from knucklebones_env.views.card import draw_card
from support import solve_once

SMALL = {"faces": 2}


def even(observations, masks):
    return masks / masks.sum(axis=1, keepdims=True)


def with_critic(values):
    return as_opponent(SimpleNamespace(probabilities=even, values=values), Rules(**SMALL))


@pytest.fixture
def optimal(small_tables):
    judge = kb.load_judge(**SMALL)
    return lambda observations, masks: np.nanmax(judge.move_values(observations, masks), axis=1)


@pytest.fixture(scope="module")
def truth():
    return kb.policy_values("random", "random", SMALL)


def test_a_critic_is_right_about_one_truth_and_wrong_about_the_other(optimal, truth):
    for values, right, wrong in ((optimal, "optimal", "own"), (truth.values, "own", "optimal")):
        critic = measure_critic(
            with_critic(values), kb.load_judge(**SMALL), 60, 0, own_values=truth
        )
        assert critic[right]["rmse"] < 1e-3
        assert 1 < critic[wrong]["low"] < critic[wrong]["rmse"] < critic[wrong]["high"]
        assert critic["own"]["exact"] is critic["optimal"]["exact"] is True


def test_a_known_error_is_measured_at_any_batch_size(optimal):
    agent = with_critic(lambda *seen: optimal(*seen) + 0.1)
    card = kb.evaluate(agent, "random", games=60, adjust=False, exact=True)
    found = card["critic"]["optimal"]
    assert [found[key] for key in ("rmse", "mae", "bias")] == pytest.approx([10] * 3, abs=1e-3)
    for part in found["calibration"]:
        assert part["predicted"] - part["true"] == pytest.approx(0.1, abs=1e-5)
    assert sum(part["positions"] for part in found["calibration"]) == card["critic"]["positions"]
    assert "outside 0 to 1" in card["notes"][0]
    judge = kb.load_judge(**SMALL)
    assert measure_critic(agent, judge, 60, 0, batch_size=25) == card["critic"]
    assert critic_error(agent, judge, 10) == pytest.approx(10, abs=1e-3)


@pytest.mark.parametrize(
    ("values", "cause"),
    [(lambda o, m: np.full(len(m), np.nan), "the value nan at"), (even, "in place of values")],
)
def test_bad_values_are_refused_with_the_position(values, cause, truth):
    with pytest.raises(ValueError, match=f"{cause}.* the position"):
        measure_critic(with_critic(values), None, 5, 0, own_values=truth)


def test_the_interval_of_an_error_covers_it():
    random, covered = np.random.default_rng(0), 0
    for _ in range(300):
        counts = random.integers(10, 40, 100)
        _, low, high = ratio_interval(counts * random.exponential(2, 100), counts)
        covered += low <= 2 <= high
    assert 275 <= covered <= 296


def test_exact_figures_on_the_command_line(cli):
    flags = ("--rules", "faces=2", "--against", "random", "--games", 20, "--exact")
    card = json.loads(cli("evaluate", "greedy", *flags, "--json").out)
    assert card["exploitability"] == {"points": pytest.approx(48.9128, abs=0.01), "exact": True}
    found = card["results"][0]["exact_score"]
    assert abs(found["score"] - 0.675855) <= found["error"] <= 1e-4
    text = draw_card(card)
    assert "Exploitability: 48.9" in text
    assert "0.675" in text
    assert f"Judge: table. Measured by knucklebones-env {kb.__version__}." in text
    assert card["agent_sha256"][:12] in text and "classic faces=2. Seed 0" in text
    outcome = cli("evaluate", "greedy", "--exact", "--games", 10**8)
    assert (outcome.code, outcome.out) == (2, "")
    assert "best_response" in outcome.err


def test_exact_figures_are_for_the_moves_that_matches_see():
    agent = SimpleNamespace(act_batch=lambda seen, masks: masks.argmax(axis=1), probabilities=even)
    card = kb.evaluate(agent, "random", rules=SMALL, games=4000, adjust=False, exact=True)
    (result,) = card["results"]
    assert result["low"] < result["exact_score"]["score"] < result["high"] < 0.49
    assert "never vary" in card["notes"][0]


def tied_export(path, rules):
    """A random MLP whose first two logits are always equal, so that it has ties to break."""
    network, rng = Architecture("mlp", (8,), critic=True), np.random.default_rng(0)
    shapes = network.shapes(rules)
    weights = {name: rng.normal(size=shape).astype(np.float32) for name, shape in shapes.items()}
    for name in ("logits.weight", "logits.bias"):
        weights[name][..., 1] = weights[name][..., 0]
    Export(rules, network, weights).save(path)
    return path


@pytest.mark.parametrize("options", [{}, {"lines": True}], ids=str)
def test_exact_adds_to_an_exports_card_and_changes_nothing_else(tmp_path, options):
    solve_once(**SMALL, **options)
    file = tied_export(tmp_path / "tied.safetensors", Rules(**SMALL, **options))
    plain, card = (kb.evaluate(file, games=40, exact=exact) for exact in (False, True))
    exploitability = card.pop("exploitability")["points"]
    assert exploitability == pytest.approx(kb.best_response(file).exploitability, abs=0.01)
    for result in card["results"]:
        found, truth = result.pop("exact_score"), kb.policy_values(file, result["opponent"])
        assert abs(found["score"] - truth.score) <= found["error"] + truth.error
    assert card == plain


def test_exact_scores_are_the_same_without_a_second_core(monkeypatch):
    def scores():
        card = kb.evaluate("greedy", ["random", "expectimax:2"], rules=SMALL, games=2, exact=True)
        return [result["exact_score"] for result in card["results"]]

    overlapped = scores()
    monkeypatch.setattr(exact_card, "cores", lambda: 1)
    assert scores() == overlapped


def test_an_interruption_stops_the_score_that_is_under_way(monkeypatch):
    began = threading.Event()

    def endless(*_, report, **__):
        began.set()
        while True:
            report(0, 1)

    def interrupted(*_, **__):
        assert began.wait(60)
        raise KeyboardInterrupt

    monkeypatch.setattr(exact_card, "cores", lambda: 2)
    monkeypatch.setattr(exact_card, "free_memory", lambda: 10**12)
    monkeypatch.setattr(exact_card, "score_bounds", endless)
    monkeypatch.setattr(exact_card, "policy_values", interrupted)
    agent = with_critic(lambda observations, masks: np.full(len(masks), 0.5))
    with pytest.raises(KeyboardInterrupt):
        kb.evaluate(agent, ["random", "greedy"], rules=SMALL, games=2, adjust=False, exact=True)


@pytest.mark.parametrize("switch", ["lines", "open_hand", "betting"])
def test_a_variations_card_has_the_classic_keys_and_draws_its_worst_moves(switch):
    short = {"games": 1, "purse": [1] * 9} if switch == "betting" else {}
    rules = SMALL | {switch: True} | short
    for each in (rules, SMALL):
        solve_once(**each)
    card, classic = (kb.evaluate("random", rules=each, games=6) for each in (rules, SMALL))
    assert card["gap"]["exact"]
    for part in (lambda c: c, lambda c: c["results"][0], lambda c: c["worst_moves"][0]):
        assert part(card).keys() == part(classic).keys()
    text = draw_card(json.loads(json.dumps(card)))
    assert text.count("<- played") == 3
    assert (
        text.count({"lines": "\nlines ", "open_hand": "\nhand ", "betting": "\npurse "}[switch])
        == 3
    )
