"""The search finds true values, asks its network once a step, and ignores its batch."""

import numpy as np
import pytest

import knucklebones_env as kb
from knucklebones_env.agents.mcts import search as tree_search
from support import every_combination, random_legal


def visited_positions(games, moves, **rules):
    env, rng = kb.BatchEnv(games, **rules), np.random.default_rng(0)
    step = env.reset(seed=0)
    for _ in range(moves):
        step = env.step(random_legal(step.masks, rng))
    return step.observations, step.masks


def batch_of(*states):
    return kb.BatchModel(states).observe()


def uninformed(observations, masks):
    return masks, np.full(len(masks), 0.5)


def arbitrary(observations, masks):
    """Answers that differ from one position to the next, and are exact in any batch."""
    code = observations.astype(np.int64) @ np.arange(1, observations.shape[1] + 1) ** 2
    return 1 + (code[:, None] + np.arange(masks.shape[1])) % 5, code % 65 / 64


def expectimax(state, player):
    if state.over:
        return (1 + state.rewards[player]) / 2
    if state.roller is not None:
        return np.mean([expectimax(state.roll(f + 1), player) for f in range(state.rules.faces)])
    values = [expectimax(state.play(action), player) for action in state.legal_actions]
    return max(values) if state.mover == player else min(values)


def test_with_a_true_critic_the_move_values_are_the_tables(small_tables):
    judge = kb.load_judge(faces=3)

    def truth(observations, masks):
        return masks, np.nanmax(judge.move_values(observations, masks), axis=1)

    observations, masks = visited_positions(200, 25, faces=3)
    observations, masks = observations[masks.all(axis=1)], masks[masks.all(axis=1)]
    result = kb.TreeSearch(truth, 3, faces=3).search(observations, masks)
    np.testing.assert_allclose(
        result.move_values, judge.move_values(observations, masks), atol=1e-3
    )


def test_without_knowledge_more_simulations_come_nearer_the_table(small_tables):
    observations, masks = visited_positions(100, 16, faces=3)
    truth = np.nanmax(kb.load_judge(faces=3).move_values(observations, masks), axis=1)
    errors = [
        np.abs(kb.TreeSearch(uninformed, n, faces=3).values(observations, masks) - truth).mean()
        for n in (3, 30, 600)
    ]
    assert errors == sorted(errors, reverse=True)


def test_a_player_who_moves_twice_keeps_their_side_of_the_value():
    state = kb.State.at("11,22,333/444,555,-", hands=[[6, 1], []], open_hand=True)
    lost = kb.State.at("11,22,111/666,555,-", hands=[[3, 1], []], open_hand=True)
    won = kb.State.at("66,55,666/111,222,-", hands=[[6, 5], []], open_hand=True)
    result = kb.TreeSearch(uninformed, 64, open_hand=True).search(*batch_of(state, lost, won))
    np.testing.assert_allclose(result.values, [expectimax(s, 0) for s in (state, lost, won)])
    assert result.values[1:].tolist() == [0, 1]


def test_sampled_hands_are_fair():
    def sixes(observations, masks):
        return masks, observations[:, 41] / 9

    # The last die of a round: the other player then rolls nine, and moves.
    state = kb.State.at("1,-,-/-,-,-", hands=[[2], []], open_hand=True)
    result = kb.TreeSearch(sixes, 3, open_hand=True).search(*batch_of(state))
    np.testing.assert_allclose(result.move_values[0, 3:6], 1 - 1 / 6, atol=1e-6)


@every_combination
def test_results_do_not_depend_on_the_batch_or_the_seat(rules, monkeypatch):
    env, rng = kb.BatchEnv(12, **rules), np.random.default_rng(1)
    step = env.reset(seed=0)
    for _ in range(17):
        step = env.step(random_legal(step.masks, rng))
    search = kb.TreeSearch(arbitrary, 20, **rules)
    whole = search.search(step.observations, step.masks)
    assert (whole.visits.sum(axis=1) == 20).all()
    assert not whole.policy[step.masks == 0].any()
    np.testing.assert_equal(search.critic(env._games, env._games.all_indices), whole.values)
    backwards = search.search(step.observations[::-1], step.masks[::-1])
    np.testing.assert_equal([part[::-1] for part in backwards], list(whole))
    monkeypatch.setattr(tree_search, "_MAX_BYTES", 1)
    np.testing.assert_equal(search.search(step.observations, step.masks), whole)


def test_the_network_is_called_once_a_step_for_the_whole_batch():
    sizes = []

    def counted(observations, masks):
        sizes.append(len(masks))
        return arbitrary(observations, masks)

    search = kb.TreeSearch(counted, 5)
    search.search(*visited_positions(50, 2))
    assert sizes == [50] + [300] * 5
    assert (search.moves_searched, search.positions_valued) == (250, sum(sizes))


def test_noise_and_masks_steer_the_root():
    observations, masks = batch_of(*[kb.State.start().roll(3)] * 2, kb.State.start())
    masks[1] = 1, 0, 1
    noise = np.array([[0, 5.0, 0]] * 3)
    result = kb.TreeSearch(uninformed, 40).search(observations, masks, noise=noise, noise_share=0.4)
    np.testing.assert_allclose(
        result.policy, [[0.2, 0.6, 0.2], [0.5, 0, 0.5], [0, 0, 0]], atol=1e-6
    )
    assert result.visits[0].argmax() == 1
    assert result.visits[1:, 1].tolist() == [0, 0]
    assert np.isnan(result.values).tolist() == [False, False, True]


@pytest.mark.parametrize("mask", [[0, 0, -np.inf], [1, 1, np.nan], [1, 1, -1]])
def test_a_mask_that_is_not_of_zeros_and_ones_is_refused(mask):
    observations = kb.BatchEnv(1).reset(seed=0).observations
    search = kb.TreeSearch(lambda _, masks: (masks, np.full(len(masks), 0.5)), 4)
    for method in (search.search, search.act_batch, kb.load_opponent("greedy").act_batch):
        with pytest.raises(ValueError, match="masks of 0s and 1s"):
            method(observations, [mask])


def test_it_wraps_names_and_objects_alike():
    ppo = kb.load_opponent("ppo")

    class Mine:
        def probabilities(self, observations, masks):
            return kb.load_opponent("sample:ppo").probabilities(observations, masks)

        def values(self, observations, masks):
            return ppo.values(observations, masks)

    seen = visited_positions(20, 9)
    named = kb.load_opponent("mcts:4:ppo")
    np.testing.assert_allclose(kb.TreeSearch(Mine(), 4).values(*seen), named.values(*seen), 1e-5)
    np.testing.assert_equal(named.act_batch(*seen), named.search(*seen).policy.argmax(axis=1))
    fingerprints = {agent.fingerprint() for agent in (ppo, named, kb.TreeSearch("ppo", 5))}
    assert len(fingerprints - {None}) == 3


@pytest.mark.parametrize(
    ("guide", "options", "cause"),
    [
        ("greedy", {}, "no critic"),
        (uninformed, {"simulations": 10**6}, "from 1 to 10000"),
        (uninformed, {"exploration": float("nan")}, "exploration"),
        (lambda o, m: m, {}, r"\(probabilities, values\)"),
        (lambda o, m: (m, -np.ones(len(m))), {}, "outside 0 to 1"),
        (lambda o, m: (m, np.full(len(m), np.nan)), {}, "outside 0 to 1"),
        (lambda o, m: (-m, np.ones(len(m))), {}, "softmax"),
        (lambda o, m: (m[:, :2], np.ones(len(m))), {}, "shape"),
        (lambda observation: 0, {}, "observations, masks"),
    ],
)
def test_a_bad_guide_is_refused(guide, options, cause):
    with pytest.raises(ValueError, match=cause):
        kb.TreeSearch(guide, **options).search(*visited_positions(2, 1))
