import csv
import hashlib
import json
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import knucklebones_env as kb
from knucklebones_env.evaluation.positions import FILE
from knucklebones_env.files import shipped
from support import every_combination


def first_legal(observation):
    return observation["action_mask"].argmax()


class Batched:
    def act_batch(self, observations, masks):
        return masks.argmax(axis=1)


def test_the_card(cli):
    card = json.loads(cli("evaluate", "ppo", "--games", 200, "--json").out)
    weights = (shipped("checkpoints") / "ppo" / "policy.safetensors").read_bytes()
    assert card["agent_sha256"] == hashlib.sha256(weights).hexdigest()
    assert card["protocol"] is None  # too few games for the standard card
    assert [r["opponent"] for r in card["results"]] == ["random", "greedy", "expectimax:3"]
    for result in card["results"]:
        assert result["wins"] + result["draws"] + result["losses"] == result["games"] == 200
        assert result["score"] == (result["wins"] + result["draws"] / 2) / 200
        assert result["low"] < result["score"] < result["high"]
        assert [seat["games"] for seat in result["by_seat"].values()] == [100, 100]
    assert not card["gap"]["exact"]
    assert 0 < card["gap"]["points"] < 1.5
    stages = card["suite"]["by_stage"].values()
    assert sum(stage["positions"] for stage in stages) == card["suite"]["positions"] == 100_002
    text = cli("evaluate", "greedy", "--games", 20).out
    assert "an estimate from the champion" in text
    assert text.count("<- played") == 3


def test_the_suite_is_frozen():
    assert hashlib.sha256(FILE.read_bytes()).hexdigest()[:16] == "f8acb87454e38ede"


@every_combination
def test_every_combination_is_evaluated_and_says_what_it_lacks(cli, rules):
    flags = [part for name in rules for part in ("--rules", f"{name}=True")]
    card = json.loads(
        cli("evaluate", "greedy", "--against", "random", "--games", 601, "--json", *flags).out
    )
    (result,) = card["results"]
    assert result["low"] > 0.55
    assert result["paired"] == bool(rules)
    assert bool(card["notes"]) == ("adjusted" not in result) == (len(rules) > 1)


@pytest.mark.parametrize(("agent", "rules"), [("ppo", {}), ("greedy", {"open_hand": True})])
def test_a_seed_gives_the_same_numbers_at_any_batch_size(agent, rules):
    cards = [
        kb.evaluate(agent, "random", games=75, seed=seed, batch_size=size, rules=rules)["results"]
        for seed, size in ((3, 1), (3, 7), (3, 1000), (4, 1000))
    ]
    assert cards[0] == cards[1] == cards[2] != cards[3]


def test_the_games_of_a_betting_match_are_apart_from_the_games_played():
    card = kb.evaluate("greedy", "random", games=10, rules={"betting": True, "games": 2})
    assert (card["rules"]["games"], card["results"][0]["games"]) == (2, 10)


def test_functions_and_objects_are_agents():
    results = [
        kb.evaluate(agent, "greedy", games=100)["results"] for agent in (first_legal, Batched())
    ]
    assert results[0] == results[1]
    assert results[0][0]["forfeits"] == 0


@pytest.mark.parametrize("answer", [7, -1, 2**70, np.array([5.0])])
def test_a_number_that_is_no_legal_move_forfeits_and_is_noted(answer):
    card = kb.evaluate(lambda observation: answer, "random", games=10)
    assert card["results"][0]["forfeits"] == card["results"][0]["losses"] == 10
    assert "forfeited 10 of 10 games against random" in card["notes"][0]


def test_a_batched_agent_that_raises_is_reported_with_the_position_at_fault():
    class Fragile(Batched):
        def act_batch(self, observations, masks):
            if not masks.all():
                raise KeyError("a full row")
            return super().act_batch(observations, masks)

    with pytest.raises(ValueError, match=r"KeyError.* at the position \d\d\d,-,-/") as raised:
        kb.evaluate(Fragile(), "random", games=50)
    assert isinstance(raised.value.__cause__, KeyError)


def test_module_and_attribute_on_the_command_line(cli, tmp_path, monkeypatch):
    source = "def play(seen):\n    print('thinking')\n    return 0\ndef fail(seen):\n    1 / 0\n"
    (tmp_path / "my_agent.py").write_text(source)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    card = json.loads(
        cli("evaluate", "my_agent:play", "--against", "random", "--games", 9, "--json").out
    )
    assert card["results"][0]["forfeits"] == 9
    assert card["agent_sha256"] is None  # its source would not tell `play` from `fail`
    for spec, cause in (
        ("my_agent:fail", "position -,-,-/-,-,-"),
        ("my_agent:lost", "did not load"),
    ):
        outcome = cli("evaluate", spec)
        assert outcome.code == 2
        assert cause in outcome.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--games", 0], "games must be"),
        (["--games", 10**12], "games must be"),
        (["--seed", -1], "--seed"),
        (["--against", "nobody"], "neither"),
        (["--rules", "stake=3"], "betting is off"),
        (["--rules", "line=true"], "Did you mean 'lines'"),
        (["--against", "lines"], "--rules lines=true"),
    ],
)
def test_bad_input_exits_with_2(cli, arguments, cause):
    outcome = cli("evaluate", "greedy", *arguments)
    assert (outcome.code, outcome.out) == (2, "")
    assert cause in outcome.err


def test_a_tournament_orders_agents_and_fits_their_scores():
    result = kb.tournament(["random", "expectimax:3", "greedy", "greedy"], games=3000)
    ratings = {entry["agent"]: entry for entry in result["ratings"]}
    assert next(iter(ratings)) == "expectimax:3"
    assert ratings["random"]["high"] < ratings["greedy"]["low"] < ratings["greedy (2)"]["high"]
    predicted = 1 / (1 + 10 ** ((ratings["random"]["rating"] - ratings["greedy"]["rating"]) / 400))
    assert predicted == pytest.approx(result["cross_table"][2][0], abs=0.03)


def test_rating_intervals_cover_a_known_difference():
    true = 200 * np.log10(0.781 / 0.219)
    tops = [kb.tournament(["greedy", "random"], games=300, seed=s)["ratings"][0] for s in range(25)]
    assert sum(top["low"] <= true <= top["high"] for top in tops) >= 21


def test_names_stay_text_in_a_tournament(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = "=1+1 [bold]é.safetensors"
    cli("export", "beginner", name)
    assert name in cli("tournament", name, "random", "--games", 1, "--csv", "table.csv").out
    with open("table.csv", encoding="utf-8-sig", newline="") as stream:
        assert next(csv.reader(stream))[4:] == [f"'{name}", "random"]


def test_a_tournament_gives_each_agent_its_own_name():
    def names(agents):
        return kb.tournament(agents, games=2)["agents"]

    named = [SimpleNamespace(name=name, act=first_legal) for name in ("a", "a", "a (2)")]
    assert names(named) == ["a", "a (3)", "a (2)"]
    assert names({"mine": first_legal, "theirs": "greedy"}) == ["mine", "theirs"]


def test_numpy_seeds_are_whole_numbers():
    for call in (kb.tournament, lambda agents, **options: kb.evaluate(*agents, **options)):
        plain = call(["greedy", "random"], games=50, seed=2**20)
        other = call(["greedy", "random"], games=np.int8(50), seed=np.uint32(2**20))
        assert json.dumps(other) == json.dumps(plain)


def test_an_export_brings_its_rules(cli, tmp_path):
    cli("export", "lines", file := tmp_path / "run" / "policy.safetensors")
    few = ("--games", 2, "--json")
    for arguments in (
        ("evaluate", file.parent, "--against", "random", "--no-adjust", *few),
        ("tournament", "greedy", f"sample:{file}", *few),
    ):
        assert json.loads(cli(*arguments).out)["rules"]["lines"]
    assert kb.tournament(["greedy", file], games=2)["rules"]["lines"]
    assert "--rules lines=true" in cli("evaluate", file, "--rules", "faces=3").err


def test_a_tournament_refuses_a_bad_csv_path_before_it_plays(cli, tmp_path):
    outcome = cli("tournament", "greedy", "random", "--games", 10**8, "--csv", tmp_path)
    assert (outcome.code, outcome.out) == (2, "")
    assert "is a folder" in outcome.err
