"""The order in which the page lists its agents."""

import json

import pytest

from knucklebones_env.agents.load import checkpoint_names
from knucklebones_env.files import shipped
from knucklebones_env.game.options import SWITCHES, Rules
from knucklebones_env.web.ladder import ROUND_ROBINS, SCRIPTED
from knucklebones_env.web.roster import Roster

JUDGED = ["champion", "champion-2", "perfect"]


@pytest.fixture(scope="module")
def roster():
    return Roster([], Rules())


def ladder(roster, rules):
    return [entry.name for entry in roster.listed(rules) if entry.plays in (None, rules)]


def test_the_classic_ladder_follows_the_exact_gaps(roster):
    names = ladder(roster, Rules())
    assert names[:6] == ["random", "beginner", "greedy", "expectimax:2", "expectimax:3", "mlp"]
    cards = (shipped("checkpoints") / n / "card.json" for n in names if n in checkpoint_names())
    gaps = [json.loads(card.read_bytes())["gap"]["points"] for card in cards]
    assert gaps == sorted(gaps, reverse=True)
    assert names[-len(JUDGED) - 1 :] == ["champion-net", *JUDGED]


@pytest.mark.parametrize("switch", SWITCHES)
def test_a_variations_trained_agent_stands_between_the_searches_and_the_champion(roster, switch):
    names = ladder(roster, Rules.from_options({switch: True}))
    assert (names[0], names[3:]) == ("random", ["expectimax:3", switch, *JUDGED])


def test_the_scripted_agents_stand_as_their_round_robins_ended(roster):
    for scores in json.loads(ROUND_ROBINS.read_bytes()).values():
        assert tuple(sorted(scores, key=lambda name: sum(scores[name].values()))) == SCRIPTED
    assert ladder(roster, Rules(faces=3, betting=True, games=7)) == [*SCRIPTED, *JUDGED]
