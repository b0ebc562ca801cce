import numpy as np
import pytest

import knucklebones_env as kb
from knucklebones_env.agents.load import as_opponent
from knucklebones_env.agents.mixed import Mixed
from knucklebones_env.errors import InputError
from knucklebones_env.evaluation.match import play_match


def scores(agent, **options):
    rival = kb.load_opponent("greedy")
    return play_match(as_opponent(agent, rival.rules), rival, games=200, seed=0, **options).scores


@pytest.mark.parametrize(
    ("position", "probs"),
    [("6,-,-/-,-,-", [0.8, 0.1, 0.1]), ("6,6,123/-,-,-", [0.5, 0.5, 0])],
)
def test_it_plays_as_its_probabilities_say(position, probs):
    agent, seen = kb.load_opponent("mixed:0.3:greedy", seed=0), kb.State.at(position, die=6)
    batch = [np.tile(part, (20_000, 1)) for part in seen.observation().values()]
    np.testing.assert_allclose(agent.probabilities(*batch)[0], probs)
    played = np.bincount(agent.act_batch(*batch), minlength=3) / 20_000
    np.testing.assert_allclose(played, probs, atol=0.012)


def test_its_two_ends_play_the_very_games_of_the_agent_and_of_random():
    np.testing.assert_array_equal(scores("mixed:0:expectimax:2"), scores("expectimax:2"))
    np.testing.assert_array_equal(scores("mixed:1:expectimax:2"), scores("random"))


def test_games_do_not_depend_on_the_batch():
    np.testing.assert_array_equal(
        scores("mixed:0.4:greedy"), scores("mixed:0.4:greedy", batch_size=7)
    )


def test_an_agent_with_dice_of_its_own_can_be_mixed():
    rng = np.random.default_rng(0)
    inner = as_opponent(lambda o: rng.choice(np.flatnonzero(o["action_mask"])), kb.Rules())
    assert 0.1 < scores(Mixed(inner, 0.5)).mean() < 0.4


@pytest.mark.parametrize("share", ["20", "-0.1", "nan", "20%", "0,2", ""])
def test_a_share_outside_0_to_1_is_refused(share):
    with pytest.raises(InputError, match="from 0 to 1"):
        kb.load_opponent(f"mixed:{share}:greedy")
