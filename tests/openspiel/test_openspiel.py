"""The game in OpenSpiel is the same game, players cross both ways, and its values are ours."""

import pickle

import numpy as np
import pytest

import knucklebones_env as kb
from knucklebones_env.agents.load import as_opponent
from support import every_combination, python, random_legal

pyspiel = pytest.importorskip("pyspiel")

from open_spiel.python import policy, rl_environment  # noqa: E402
from open_spiel.python.algorithms import evaluate_bots, mcts, minimax  # noqa: E402
from open_spiel.python.bots.policy import PolicyBot  # noqa: E402
from open_spiel.python.bots.uniform_random import UniformRandomBot  # noqa: E402

from knucklebones_env import openspiel  # noqa: E402

NAME = "python_knucklebones"


@every_combination
def test_it_passes_the_random_simulation_test(rules):
    pyspiel.random_sim_test(pyspiel.load_game(NAME, rules), 2, serialize=True, verbose=False)


@every_combination
def test_it_follows_the_aec_env_given_the_same_dice(rules):
    rng = np.random.default_rng(0)
    dice = rng.integers(1, 7, 2000).tolist()
    env, state = kb.env(**rules), pyspiel.load_game(NAME, rules).new_initial_state()
    env.reset(options={"first": "player_1", "dice": dice})
    state.apply_action(1)
    while not state.is_terminal():
        if state.is_chance_node():
            assert state.chance_outcomes() == [(k, 1 / 6) for k in range(6)]
            state.apply_action(dice.pop(0) - 1)
            continue
        assert env.agent_selection == f"player_{state.current_player()}"
        for player in range(2):
            seen = env.observe(f"player_{player}")
            assert state.observation_tensor(player) == seen["observation"].tolist()
            assert state.legal_actions(player) == np.flatnonzero(seen["action_mask"]).tolist()
        action = random_legal(state.legal_actions_mask(), rng)
        state.apply_action(action)
        env.step(action)
    assert state.returns() == list(env.rewards.values())


def test_rule_options_survive_the_games_text_form():
    options = {"betting": True, "faces": 3, "stake": 0, "games": 2}
    game = pyspiel.load_game(NAME, options | {"purse": "1, 1, 1, 2, 2, 2, 3, 3, 9"})
    rules = kb.Rules(**options, purse=(1, 1, 1, 2, 2, 2, 3, 3, 9))
    assert game.rules == pyspiel.load_game(str(game)).rules == rules
    assert openspiel.load_game(**rules.options()).rules == rules
    state = pickle.loads(pickle.dumps(game.new_initial_state().child(0)))
    assert state.child(2).snapshot == kb.State.start(**rules.options()).roll(3)
    assert pickle.loads(pickle.dumps(game)).new_initial_state().child(0).snapshot.rules == rules


@pytest.mark.slow
def test_a_fresh_process_unpickles_a_state_and_seats_a_policy(tmp_path):
    state = openspiel.load_game(faces=3).new_initial_state().child(0).child(1)
    (tmp_path / "state").write_bytes(pickle.dumps(state))
    code = "import pickle; print(pickle.load(open(sys.argv[1], 'rb')).history())"
    assert python(code, tmp_path / "state").stdout == "[0, 1]\n"
    code = """import pyspiel, knucklebones_env as kb
print(kb.record_games(pyspiel.UniformPolicy(), "random", sys.argv[1], games=1)["games"])"""
    assert python(code, tmp_path / "games.jsonl").stdout == "1\n"


def test_the_seat_tells_apart_positions_with_opposite_returns_for_player_0():
    def tensors(game):
        return [game.new_initial_state().child(p).child(4).observation_tensor() for p in (0, 1)]

    plain, same = tensors(pyspiel.load_game(NAME))
    game = pyspiel.load_game(NAME, {"observe_seat": True})
    assert plain == same and game.observation_tensor_shape() == [44]
    for each in (game, pickle.loads(pickle.dumps(game)), pyspiel.load_game(str(game))):
        assert tensors(each) == [[*plain, 0], [*plain, 1]]

    class Reader(policy.UniformRandomPolicy):
        def action_probabilities(self, state, player_id=None):
            assert state.observation_tensor()[43:] == [0]
            return super().action_probabilities(state, player_id)

    assert results(Reader(openspiel.load_game(observe_seat=True)))["forfeits"] == 0


def test_a_policy_bot_brings_its_policys_rules_and_never_forfeits():
    class LastRow(policy.Policy):  # which leaves action 0 as the only legal one
        def action_probabilities(self, state, player_id=None):
            return {state.legal_actions()[-1]: 1.0}

    bot = PolicyBot(0, np.random.RandomState(0), LastRow(openspiel.load_game(faces=3), [0, 1]))
    same = results(lambda seen: np.flatnonzero(seen["action_mask"])[-1], rules={"faces": 3})
    assert results(bot) == same
    with pytest.raises(ValueError, match="plays the rules"):
        results(bot, rules={})


def test_bad_input_is_refused():
    game = openspiel.load_game(faces=3)
    for call, cause in (
        (lambda: pyspiel.load_game(NAME, {"faces": 9}), "from 2 to 6"),
        (lambda: pyspiel.load_game(NAME, {"stake": 2}), "betting is off"),
        (lambda: pyspiel.load_game(NAME, {"betting": True, "purse": "1;x"}), "purse"),
        (lambda: game.new_initial_state().child(0).child(3), "from 1 to 3"),
        (lambda: game.state_from(kb.State.start()), "faces=3"),
        (lambda: openspiel.Bot(game, "greedy").step(game.new_initial_state()), "no move"),
        (lambda: openspiel.Bot("greedy", game), "game first"),
        (lambda: kb.evaluate(policy.UniformRandomPolicy(game), rules={}), "plays the rules"),
        (lambda: kb.evaluate(pyspiel.make_uniform_random_bot(1, 0)), "which player"),
    ):
        with pytest.raises(ValueError, match=cause):
            call()


def test_its_learners_environment_plays_a_game():
    env = rl_environment.Environment(NAME, faces=4)
    env.seed(0)
    step = env.reset()
    while not step.last():
        step = env.step(step.observations["legal_actions"][step.current_player()][:1])
    assert len(step.observations["info_state"][0]) == 43
    assert step.rewards == list(env.get_state.snapshot.rewards)


def results(agent, **options):
    card = kb.evaluate(agent, against="random", games=10, seed=0, adjust=False, **options)
    return {key: card["results"][0][key] for key in ("wins", "draws", "losses", "forfeits")}


@pytest.mark.parametrize(
    "rules", [{}, {"open_hand": True, "betting": True, "lines": True}], ids=str
)
@pytest.mark.parametrize("player", [0, 1])
def test_an_opponent_that_goes_there_and_back_plays_the_same(rules, player):
    game, greedy = openspiel.load_game(**rules), kb.load_opponent("greedy", **rules)
    back = openspiel.seat(game, openspiel.Policy(game, greedy), player=player)
    env, rng = kb.BatchEnv(20, **rules), np.random.default_rng(0)
    step = env.reset(seed=0)
    for _ in range(41):
        step = env.step(random_legal(step.masks, rng))
    np.testing.assert_equal(back.probabilities(*step[:2]), greedy.probabilities(*step[:2]))


def test_its_bots_and_policies_take_a_seat():
    game, rng = openspiel.load_game(faces=5), np.random.RandomState(0)
    for player in (
        policy.UniformRandomPolicy(game),
        policy.FirstActionPolicy(game),
        pyspiel.UniformPolicy(),
        UniformRandomBot(1, rng),
        openspiel.seat(game, pyspiel.make_uniform_random_bot(1, 0), player=1),
        openspiel.seat(game, pyspiel.make_stateful_random_bot(game, 0, 0), player=0),
    ):
        assert results(player, rules={"faces": 5})["forfeits"] == 0
    first_row = results(lambda seen: seen["action_mask"].argmax(), rules={"faces": 5})
    assert results(policy.FirstActionPolicy(game)) == first_row  # it brings its rules


def test_its_search_finds_the_winning_move_from_a_seat():
    game, rng = openspiel.load_game(), np.random.RandomState(0)
    seen = kb.State.at("11,22,111/666,-,-", die=6).observation()
    for bot in (
        mcts.MCTSBot(game, 2, 60, mcts.RandomRolloutEvaluator(1, rng), random_state=rng),
        pyspiel.MCTSBot(game, pyspiel.RandomRolloutEvaluator(1, 0), 2, 60, 10, False, 0, False),
    ):
        assert as_opponent(bot, game.rules).act(seen) == 0


def test_our_opponents_play_there():
    game, rng = openspiel.load_game(), np.random.RandomState(0)
    bots = [openspiel.Bot(game, "expectimax:2", seed=0), pyspiel.make_uniform_random_bot(1, 0)]
    returns = [pyspiel.evaluate_bots(game.new_initial_state(), bots, seed)[0] for seed in range(40)]
    assert np.mean(returns) > 0.2
    bots[1] = UniformRandomBot(1, rng)
    assert sum(evaluate_bots.evaluate_bots(game.new_initial_state(), bots, rng)) == 0


def test_its_expectiminimax_brackets_the_table_and_often_meets_it(small_tables):
    """With unfinished games first lost and then won, its values bound the truth, unaided by us."""
    game, judge = openspiel.load_game(faces=3), kb.load_judge(faces=3)
    env, rng, late = kb.BatchEnv(200, faces=3), np.random.default_rng(0), []
    step = env.reset(seed=0)
    while len(late) < 80:
        step = env.step(random_legal(step.masks, rng))
        late += env.model()[step.observations[:, :36].sum(axis=1) >= 15]
    widths, truths = [], np.nanmax(judge.move_values(*kb.BatchModel(late).observe()), axis=1)
    for state, truth in zip(late[:80], truths, strict=False):
        low, high = (
            (1 + minimax.expectiminimax(game.state_from(state), 4, cut, state.mover)[0]) / 2
            for cut in (lambda _: -1, lambda _: 1)
        )
        assert low - 1e-4 <= truth <= high + 1e-4
        widths.append((high - low, truth))
    assert sum(width == 0 for width, _ in widths) >= 5
    assert sum(width < 0.15 and 0.1 < truth < 0.9 for width, truth in widths) >= 2


def test_without_the_extra_importing_says_how_to_install_it():
    done = python("import knucklebones_env.openspiel", without=["pyspiel"])
    assert 'pip install "knucklebones-env[openspiel]"' in done.stderr
