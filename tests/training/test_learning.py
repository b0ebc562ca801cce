import gc

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

import knucklebones_env as kb
import knucklebones_training as training
from knucklebones_env.files import shipped
from knucklebones_env.game.batch import Games
from knucklebones_env.game.chance import unrelated_seeds
from knucklebones_env.game.options import Rules
from knucklebones_env.judges.classic import NetValues
from knucklebones_env.networks.export import Export
from knucklebones_env.solver.classic.table import Table
from knucklebones_training.learners.base import make_learner
from knucklebones_training.learners.ppo.pool import OpponentsConfig, Pool
from knucklebones_training.learners.ppo.update import lambda_returns
from knucklebones_training.learners.value import Fit
from knucklebones_training.loading import load_config
from knucklebones_training.networks.every_roll import outputs_for_every_roll
from knucklebones_training.networks.torch_ops import TorchOps, TrainingOps
from support import every_combination, random_legal

ID = "knucklebones_env:Knucklebones-v0"
SHORT = [
    "threads=1",
    "precision=float32",
    "evaluation.games=2",
    "evaluation.gap_games=2",
]


@pytest.mark.parametrize(
    ("config", "overrides", "floor"),
    [
        ("quick", ["total_steps=150_000", "policy.hidden=32"], 0.72),
        ("mlp", ["total_steps=200_000", "policy.hidden=64"], 0.56),
        ("ppo", ["total_steps=80_000", "policy.hidden=[32,16]"], 0.72),
        ("td", ["total_steps=80_000", "policy.hidden=[32,16]", "value.n_envs=256"], 0.72),
        (
            "best_response",
            ["total_steps=80_000", "policy.hidden=32", "opponents.fixed=random"],
            0.7,
        ),
        ("open_hand", ["total_steps=100_000", "policy.hidden=32"], 0.7),
    ],
)
@pytest.mark.slow
def test_it_learns(tmp_path, config, overrides, floor):
    sizes = [] if config == "td" else ["ppo.n_envs=256", "ppo.batch_size=512"]
    run = training.train(config, tmp_path, SHORT + sizes + overrides)
    rules = Export.load(run).rules.options()
    assert (
        kb.evaluate(run, "random", games=3000, adjust=False, rules=rules)["results"][0]["low"]
        > floor
    )


def test_the_fit_learns_a_table(monkeypatch):
    """The champion's net stands in for the table, which is too large to solve here."""
    net = NetValues(Export.load(shipped("checkpoints") / "champion-net"))
    monkeypatch.setattr(Table, "open", lambda: net)
    overrides = [
        "total_steps=40_000",
        "policy.hidden=[32,16]",
        "value.n_envs=256",
        "precision=float32",
    ]
    learner = Fit(load_config("champion", overrides))
    losses = [learner.advance()["value_loss"] for _ in range(20)]
    assert losses[-1] < 0.003


@pytest.mark.slow
@pytest.mark.parametrize("name", ["quick", "ppo", "td"])
def test_an_iteration_leaves_no_garbage_that_would_pile_up(tiny_for, name):
    config = load_config(name, tiny_for(name))
    learner = make_learner(config)
    learner.play_round()
    gc.collect()
    gc.disable()
    try:
        for _ in range(5):
            learner.play_round()
        assert gc.collect() == 0
    finally:
        gc.enable()


@pytest.mark.slow
def test_a_seed_repeats(tmp_path, tiny, tiny_run):
    again, other = (
        training.train("quick", tmp_path / str(s), [*tiny, f"seed={s}"]) for s in (0, 1)
    )
    weights = [
        Export.load(run).weights["code.weight"].tobytes() for run in (tiny_run, again, other)
    ]
    assert weights[0] == weights[1] != weights[2]


@pytest.mark.parametrize("name", ["quick", "ppo"])
@pytest.mark.slow
def test_ppos_results_do_not_depend_on_its_threads(tiny, name):
    results = []
    for threads in (1, 3):
        sizes = ["ppo.n_envs=3072", "ppo.batch_size=3072", "ppo.n_steps=4", f"threads={threads}"]
        fixed = ["opponents.fixed=random", "opponents.fixed_weight=1"]
        learner = make_learner(load_config(name, [*tiny, *sizes, *fixed]))
        statistics = [learner.play_round() for _ in range(3)]
        results.append((statistics, learner.export().to_bytes(), learner.moves))
    assert results[0] == results[1]
    assert learner.steps < learner.moves < 2.1 * learner.steps


def test_the_quick_way_through_every_roll_agrees_with_the_network(tiny):
    learner = make_learner(load_config("ppo", [*tiny, "rules.faces=4", "precision=float32"]))
    for _ in range(3):
        learner.play_round()
    games, network = learner.games, learner._policy.sharded
    with torch.no_grad():
        quick = outputs_for_every_roll(network, games, games.all_indices)
        network.afterstate_weights = lambda: None
        plain = outputs_for_every_roll(network, games, games.all_indices)
    legal = games.observe()[1].T[:, None]
    assert not legal.all()
    np.testing.assert_allclose(np.array(quick) * legal, np.array(plain) * legal, atol=1e-4)


@every_combination
def test_each_move_is_credited_with_its_own_players_result(rules):
    """With lambda 1 and a critic of zeros, a move's return must be its mover's final reward."""
    config = OpponentsConfig(latest=1, snapshots=0, fixed=["random"])
    games, rng = Games(Rules(**rules), 16), np.random.default_rng(0)
    pool = Pool(config, games.rules, 16, None)
    games.seed(unrelated_seeds(0, 16))
    games.reset()
    pool.begin(games, games.all_indices, rng)
    results, log = [], []
    pool.record = lambda index, rewards: results.append(dict(zip(index, rewards, strict=True)))
    for _ in range(200):
        movers = games.states["turn"].copy()
        assert not movers[pool.opponent_ids >= 0].any()  # the fixed opponent's moves are never data
        actions = random_legal(games.observe()[1], rng)
        log.append((movers, *pool.play(games, games.all_indices, actions, rng)))
    movers, rewards, signs = map(np.array, zip(*log, strict=True))
    returns = lambda_returns(rewards, signs, 0 * rewards, 0 * rewards, 1.0)
    ahead = np.zeros(16)
    for step in reversed(range(200)):
        ahead[list(results[step])] = list(results[step].values())
        np.testing.assert_array_equal(returns[step], ahead * (1 - 2 * movers[step]))
    assert returns[0].any()


def test_the_pool_is_bounded_and_leans_to_what_it_loses_to(tiny_run):
    config = OpponentsConfig(latest=0, snapshots=1, max_snapshots=2, sampling="hardest")
    pool, games = Pool(config, Rules(), 4000, lambda: Export.load(tiny_run)), Games(Rules(), 4000)
    games.reset()
    for _ in range(5):
        pool.add_snapshot()
    pool.begin(games, games.all_indices, np.random.default_rng(0))
    assert set(pool.opponent_ids) == {0, 1}
    pool.record(np.arange(4000), np.where(pool.opponent_ids == 0, 1.0, -1.0))
    pool.end_iteration()
    assert pool.probabilities()[2] > 0.8


def test_the_announced_shares_are_those_that_the_pool_draws():
    config = OpponentsConfig(latest=1, snapshots=0, fixed=["random", "greedy", "random"])
    itself, first, greedy, second = Pool(config, Rules(), 1, None).probabilities()
    drawn = {"itself": itself, "random": first + second, "greedy": greedy}
    assert config.shares() == pytest.approx(drawn)


@pytest.mark.parametrize(("half", "tolerance"), [(False, 1e-5), (True, 0.05)])
def test_the_fast_look_up_has_torchs_own_values_and_gradients(half, tolerance):
    generator, cpu = torch.Generator().manual_seed(0), torch.device("cpu")
    embeddings = torch.randn(9, 20, generator=generator, requires_grad=True)
    positions = torch.randint(9, (7, 3, 3), generator=generator)
    results = []
    for ops in (TorchOps({"c": embeddings}, cpu), TrainingOps({"c": embeddings}, cpu, half=half)):
        summed = ops.sum_embeddings(positions, "c", (9, 20)).float()
        results.append((summed, *torch.autograd.grad(summed.square().sum(), embeddings)))
    torch.testing.assert_close(*results, rtol=tolerance, atol=tolerance)


@every_combination
@pytest.mark.filterwarnings("ignore:A masked action was played")  # by SB3's own checker
def test_sb3_accepts_the_gymnasium_view_and_our_vec_env_matches_its_own(rules):
    check_env(gymnasium.make(ID, **rules).unwrapped)
    ours, rng = training.make_vec_env(3, opponent="greedy", **rules), np.random.default_rng(0)
    theirs = DummyVecEnv([lambda: gymnasium.make(ID, opponent="greedy", **rules)] * 3)
    ours.seed(5)
    theirs.seed(5)
    np.testing.assert_array_equal(ours.reset(), theirs.reset())
    for _ in range(60):
        masks = ours.env_method("action_masks")
        np.testing.assert_array_equal(masks, theirs.env_method("action_masks"))
        actions = random_legal(masks, rng)
        steps = [env.step(actions) for env in (ours, theirs)]
        np.testing.assert_equal(steps[0][:3], steps[1][:3])
        np.testing.assert_equal(*([i.get("terminal_observation") for i in s[3]] for s in steps))


@pytest.mark.slow
def test_a_spawned_subproc_vec_env_trains_with_masks():
    env = SubprocVecEnv([lambda: gymnasium.make(ID, illegal="raise")] * 2, start_method="spawn")
    try:
        model = MaskablePPO("MlpPolicy", env, n_steps=64, n_epochs=1, seed=0).learn(128)
    finally:
        env.close()
    assert model.num_timesteps == 128
    assert not model.rollout_buffer.action_masks.all()
