"""What the page says of its agents, and the order in which it lists them."""

import json

import pytest

from knucklebones_env.files import shipped
from knucklebones_env.game.options import Rules
from knucklebones_env.judges.find import SHIPPED
from knucklebones_env.web.api import Api
from knucklebones_env.web.bodies import WithRules
from knucklebones_env.web.ladder import SCRIPTED
from knucklebones_env.web.roster import Roster

JUDGED = ["champion", "perfect"]


@pytest.fixture(scope="module")
def api():
    return Api(Roster([], Rules()))


def ladder(api, rules):
    agents = api.agents(WithRules(rules.options()))["agents"]
    return {agent["name"]: agent for agent in agents if agent["fits"] or agent["name"] in JUDGED}


def card(name):
    return json.loads((shipped("checkpoints") / name / "card.json").read_bytes())


@pytest.mark.parametrize("rules", SHIPPED, ids=str)
def test_every_shipped_agent_has_its_own_line_and_a_strength_in_order(api, rules):
    agents = ladder(api, rules)
    assert len({agent["about"] for agent in agents.values()}) == len(agents)
    *others, champion, _ = (agent["strength"] for agent in agents.values())
    assert others == sorted(others)
    assert champion > agents["expectimax:3"]["strength"] > agents["random"]["strength"]
    assert list(agents)[-2:] == JUDGED


def test_a_checkpoints_strength_is_read_from_its_card(api):
    classic, lines = ladder(api, Rules()), ladder(api, Rules(lines=True))
    assert list(classic)[:6] == ["random", "beginner", *SCRIPTED[1:], "mlp"]
    assert classic["selfplay"]["strength"] == 0.5 - card("selfplay")["gap"]["points"] / 100
    assert classic["champion-net"]["strength"] < classic["champion"]["strength"] < 0.5
    assert lines["lines"]["strength"] == card("lines")["against"]["expectimax:2"]["score"]


def test_no_strength_is_claimed_under_rules_that_were_not_measured(api):
    agents = ladder(api, Rules(faces=3, betting=True, games=7))
    assert list(agents) == [*SCRIPTED, *JUDGED]
    assert {agent["strength"] for agent in agents.values()} == {None}
