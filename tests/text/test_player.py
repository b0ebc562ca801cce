import itertools

import gymnasium
import pytest

import knucklebones_env as kb
from knucklebones_env import text
from knucklebones_env.evaluation.positions import suite
from support import every_combination
from text_models import first_legal


def lowest_action(observation):
    return observation["action_mask"].argmax()


@every_combination
def test_a_text_agent_plays_the_moves_that_it_names(rules):
    agent, options = text.agent(first_legal), {"games": 4, "adjust": False, "rules": rules}
    card = kb.evaluate(agent, "random", **options)
    assert card["results"] == kb.evaluate(lowest_action, "random", **options)["results"]
    assert card["agent"] == "first_legal"
    assert agent.counts["legal"] == sum(agent.counts.values()) > 20


def test_a_bad_reply_forfeits_and_is_counted_by_its_kind(caplog):
    replies = itertools.cycle(["Pass.", text.CutOff("Answer: 1")])
    agent = text.agent(lambda _: next(replies))
    assert kb.evaluate(agent, "random", games=6, adjust=False)["results"][0]["forfeits"] == 6
    assert agent.counts == {"legal": 0, "cut_off": 3, "refused": 0, "unreadable": 3, "illegal": 0}
    assert caplog.text.count("was unreadable") == caplog.text.count("was cut off") == 1
    stubborn = text.agent(lambda _: "Answer: 1")
    for _ in range(2):
        card = kb.evaluate(stubborn, "random", games=6, adjust=False)
        assert "0 were cut off, 0 refused, 0 unreadable and 6 illegal" in card["notes"][1]
    assert 2 * card["results"][0]["forfeits"] == stubborn.counts["illegal"] == 12


def test_a_reply_with_no_move_costs_a_problem_what_it_costs_on_the_card():
    silent, positions = text.agent(lambda _: "Pass."), suite().subsample(20)
    on_the_card = kb.regret_by_stage(silent, positions=20)["all"]["regret"]
    found = text.score([{"values": each} for each in positions.values], ["Pass."] * 20)
    assert found["cost"] == pytest.approx(on_the_card)


def test_it_can_be_an_environments_opponent():
    agent = text.agent(first_legal)
    env = gymnasium.make("Knucklebones-v0", opponent=agent, faces=3)
    env.reset(seed=0)
    env.step(0)
    assert agent.counts["legal"] >= 1


def test_a_failing_model_is_reported_with_the_position():
    with pytest.raises(ValueError, match=r"ZeroDivisionError.* at the position"):
        kb.evaluate(text.agent(lambda _: 1 / 0), "random", games=1, adjust=False)
