"""Probabilities, critics and hashes, for built-in opponents and for users' agents."""

import json
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import knucklebones_env as kb
from knucklebones_env.agents.external.objects import UnknownPlayError
from knucklebones_env.agents.external.probe import probe_games
from knucklebones_env.agents.load import as_opponent
from knucklebones_env.game.options import Rules
from support import every_combination


def seen(count=300, **rules):
    games = probe_games(Rules(**rules))
    return games.observe(index=games.all_indices[:: len(games) // count].copy())


def uniform(observations, masks):
    return masks / masks.sum(axis=1, keepdims=True)


def leaning(observations, masks):
    return uniform(observations, masks * np.array([1, 2, 5]))


def probs(agent):
    games = probe_games(Rules())
    return as_opponent(agent, Rules()).action_probs(games, games.all_indices), games.observe()[1]


def match(agent, against="greedy", **options):
    return kb.evaluate(agent, against, adjust=False, **{"games": 300} | options)["results"][0]


@pytest.mark.parametrize(
    ("name", "rules"),
    [(name, {}) for name in ("random", "greedy", "expectimax:2", "quick", "sample:beginner")]
    + [("champion", {}), ("perfect", {"faces": 2}), ("greedy", {"open_hand": True})],
)
def test_probabilities_are_what_an_opponent_plays(name, rules, small_tables):
    opponent, (observations, masks) = kb.load_opponent(name, 0, **rules), seen(10, **rules)
    reported, times = opponent.probabilities(observations, masks), 200
    np.testing.assert_allclose(reported.sum(axis=1), 1)
    assert not reported[masks == 0].any()
    moves = opponent.act_batch(observations.repeat(times, 0), masks.repeat(times, 0))
    played = np.eye(masks.shape[1])[moves].reshape(len(masks), times, -1).mean(axis=1)
    assert (
        np.abs(played - reported) <= 5 * np.sqrt(reported * (1 - reported) / times) + 0.011
    ).all()


def test_greedy_shares_a_tie_evenly_within_the_mask():
    observation = kb.State.start("-,-,-/-,-,-").roll(3).observation()["observation"]
    masks = [[1, 1, 1], [1, 0, 1], [0, 0, 0]]
    reported = kb.load_opponent("greedy").probabilities([observation] * 3, masks)
    np.testing.assert_allclose(reported, [[1 / 3] * 3, [0.5, 0, 0.5], [0, 0, 0]])


def test_a_die_that_is_not_rolled_gets_no_move_and_no_value():
    waiting, ppo = kb.State.start("455,-,12/-,66,3").observation(), kb.load_opponent("ppo")
    for observation in (waiting, waiting["observation"], waiting | {"action_mask": [0, 1, 1]}):
        with pytest.raises(ValueError, match="not yet rolled"):
            ppo.act(observation)
    assert np.isnan(ppo.values([waiting["observation"]], [waiting["action_mask"]])).all()
    assert 0 < ppo.values(*seen()).min() + 1e-6 <= ppo.values(*seen()).max() <= 1
    with pytest.raises(ValueError, match="no critic"):
        kb.load_opponent("greedy").values(*seen())


def test_the_same_moves_give_the_same_games_whatever_holds_the_policy():
    ppo, greedy = kb.load_opponent("ppo"), kb.load_opponent("greedy")
    expected = match("ppo", games=1000)
    assert expected["wins"] == 644
    for method in ("act_batch", "probabilities"):
        assert match(SimpleNamespace(**{method: getattr(ppo, method)}), games=1000) == expected
    assert match(SimpleNamespace(probabilities=greedy.probabilities)) == match("greedy")


@every_combination
def test_probabilities_alone_are_sampled_from_the_games_own_stream(rules):
    agent = SimpleNamespace(probabilities=uniform)
    assert match(agent, rules=rules, games=40, batch_size=7) == match(
        "random", rules=rules, games=40
    )


def test_a_policy_is_sampled_by_name_on_the_command_line(cli, tmp_path, monkeypatch):
    (tmp_path / "soft_agent.py").write_text(
        "class Soft:\n"
        "    act_batch = lambda self, observations, masks: masks.argmax(1)\n"
        "    probabilities = lambda self, observations, masks: masks / masks.sum(1)[:, None]\n"
    )
    (tmp_path / "sample.py").write_text("def first(seen):\n    return seen['action_mask'].argmax()")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def result(spec):
        flags = ("--against", "greedy", "--games", 300, "--no-adjust", "--json")
        return json.loads(cli("evaluate", spec, *flags).out)["results"][0]

    assert result("sample:soft_agent:Soft") == match("random")
    assert result("soft_agent:Soft") == result("sample:first")
    assert result("sample:beginner") == match("sample:beginner") != match("beginner")
    assert "nothing to sample" in cli("evaluate", "sample:sample:first").err
    assert "up to 3" in cli("evaluate", "sample:" * 4 + "ppo").err


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda p, m: p * np.nan, "not all finite"),
        (lambda p, m: p + np.array([-1, 1, 0]), "not all 0 or more"),
        (lambda p, m: p * 0.99, "do not sum to 1"),
        (lambda p, m: np.full(p.shape, 1 / 3), r"mask \[.*0.*masked action"),
        (lambda p, m: p[:, :2], "in place of probabilities"),
        (lambda p, m: None, "None in place of"),
    ],
)
def test_bad_probabilities_are_refused_with_the_position(spoil, cause):
    agent = SimpleNamespace(probabilities=lambda seen, masks: spoil(uniform(seen, masks), masks))
    with pytest.raises(ValueError, match=rf"{cause}.* the position \S+/\S+ .*holding \d"):
        match(agent)


@pytest.mark.parametrize("answer", [None, "left", 0.5, True, (0, None), [1], np.full(3, 1 / 3)])
def test_an_answer_of_the_wrong_kind_is_an_error(answer):
    batched = SimpleNamespace(act_batch=lambda seen, masks: [answer] * len(masks))
    for agent in [lambda observation: answer] + [batched] * (not isinstance(answer, list)):
        with pytest.raises(ValueError, match=r"returned .* the position .*whole number"):
            match(agent)


def test_a_batch_of_actions_with_a_state_is_an_error():
    with pytest.raises(ValueError, match="in place of actions"):
        match(SimpleNamespace(act_batch=lambda seen, masks: (masks.argmax(axis=1), None)))


def test_tensors_are_answers():
    torch = pytest.importorskip("torch")

    class Policy(torch.nn.Module):
        def probabilities(self, observations, masks):
            logits = torch.zeros(masks.shape, requires_grad=True)
            return logits.masked_fill(torch.as_tensor(masks == 0), -1e9).softmax(1).bfloat16()

    assert match(Policy()) == match("random")
    assert match(lambda seen: torch.as_tensor(seen["action_mask"]).argmax())["forfeits"] == 0


def test_action_probs_describe_the_play_that_matches_see():
    rng = np.random.default_rng(0)

    def drawn(by):
        return lambda *seen: (by(*seen).cumsum(1) > rng.random((len(seen[1]), 1))).argmax(1)

    best = SimpleNamespace(act_batch=lambda *seen: leaning(*seen).argmax(1), probabilities=leaning)
    reported, masks = probs(best)
    np.testing.assert_array_equal(reported, np.eye(3)[leaning(None, masks).argmax(1)])
    reported, masks = probs(SimpleNamespace(act_batch=drawn(leaning), probabilities=leaning))
    np.testing.assert_allclose(reported, leaning(None, masks))
    reported, masks = probs(lambda observation: 0)
    np.testing.assert_array_equal(reported.sum(axis=1), masks[:, 0])  # a forfeit has no probability
    with pytest.raises(UnknownPlayError, match="different moves for the same observation"):
        probs(SimpleNamespace(act_batch=drawn(uniform)))
    with pytest.raises(UnknownPlayError, match="not by its own probabilities"):
        probs(SimpleNamespace(act_batch=drawn(uniform), probabilities=leaning))


def test_a_table_of_values_is_no_critic():
    agent = SimpleNamespace(probabilities=uniform, values={"a": 1})
    assert not as_opponent(agent, Rules()).has_critic


def test_different_agents_never_share_a_hash():
    names = ["random", "greedy", "expectimax:1", "ppo", "sample:ppo", "champion-net", "champion"]
    hashes = [kb.load_opponent(name).fingerprint() for name in names]
    assert len(set(hashes) - {None}) == len(names)
    assert as_opponent(SimpleNamespace(probabilities=uniform), Rules()).fingerprint() is None


def test_a_hash_is_of_the_weights_that_were_loaded(cli, tmp_path):
    cli("export", "beginner", file := tmp_path / "policy.safetensors")
    loaded, before = kb.load_opponent(file), kb.load_opponent(file).fingerprint()
    file.unlink()
    cli("export", "quick", file)
    assert loaded.fingerprint() == before != kb.load_opponent(file).fingerprint()
