"""A Stable-Baselines3 model plays as itself, directly and as an export, or is refused."""

from functools import partial

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import (
    SubprocVecEnv,
    VecEnvWrapper,
    VecFrameStack,
    VecNormalize,
)

import knucklebones_env as kb
from knucklebones_env.agents.external.probe import probe_games
from knucklebones_env.agents.load import as_opponent, rules_of
from knucklebones_training import SelfPlayEnv, export_policy, make_vec_env

ID = "knucklebones_env:Knucklebones-v0"
CLASSIC = kb.Rules()


def trained(env, kind=MaskablePPO, policy="MlpPolicy", **network):
    options = {DQN: {"learning_starts": 32, "buffer_size": 200}, A2C: {}}.get(
        kind, {"n_steps": 64, "n_epochs": 1}
    )
    network = {"net_arch": [16]} | network
    return kind(policy, env, policy_kwargs=network, seed=0, **options).learn(64)


@pytest.fixture
def reloaded(tmp_path):
    def reload(model, **options):
        model.save(tmp_path / "model.zip")
        return type(model).load(tmp_path / "model.zip", **options)

    return reload


@pytest.fixture
def file(tmp_path):
    return tmp_path / "policy.safetensors"


def positions(rules=CLASSIC):
    return probe_games(rules).observe()


@pytest.mark.parametrize("kind", [MaskablePPO, PPO, A2C, DQN])
def test_a_loaded_model_and_its_export_play_its_own_moves(kind, reloaded, file):
    model = trained(gymnasium.make(ID), kind)
    model = reloaded(model, env=gymnasium.make(ID), force_reset=kind is not DQN)
    observations, masks = positions()
    free = masks.all(axis=1)
    for agent in (as_opponent(model, CLASSIC), kb.load_opponent(export_policy(model, file))):
        moves = agent.act_batch(observations, masks)
        assert masks[np.arange(len(moves)), moves].all()
        assert (moves == model.predict(observations, deterministic=True)[0])[free].all()
    cards = [kb.evaluate(each, "random", games=200, adjust=False) for each in (model, file)]
    assert cards[0]["results"] == cards[1]["results"]


@pytest.mark.parametrize("suffix", [".safetensors", pytest.param(".onnx", marks=pytest.mark.slow)])
def test_the_critic_is_kept(file, suffix):
    model, (observations, masks) = trained(make_vec_env(1)), positions()
    rewards = model.policy.predict_values(torch.tensor(observations)).detach().numpy()[:, 0]
    exported = kb.load_opponent(export_policy(model, file.with_suffix(suffix)))
    for agent in (as_opponent(model, CLASSIC), exported):
        expected = ((rewards + 1) / 2).clip(0, 1)
        np.testing.assert_allclose(agent.values(observations, masks), expected, atol=1e-5)


def test_a_critic_of_scaled_rewards_is_not_offered(reloaded, file):
    model = trained(scaler := VecNormalize(make_vec_env(1), norm_obs=False))
    for each in (model, reloaded(model, env=scaler)):
        assert not kb.load_opponent(export_policy(each, file, force=True)).has_critic


def test_an_export_replaces_a_file_only_by_force(file):
    model = trained(make_vec_env(1))
    file.write_text("mine")
    with pytest.raises(ValueError, match="force=True"):
        export_policy(model, file)
    assert file.read_text() == "mine"
    assert rules_of(export_policy(model, file, force=True)) == CLASSIC


@pytest.mark.parametrize("kind", [MaskablePPO, A2C, DQN])
def test_normalised_observations_are_applied_or_refused(kind, reloaded, file):
    model = trained(scaler := VecNormalize(make_vec_env(1)), kind)
    observations, masks = (each[positions()[1].all(axis=1)] for each in positions())
    np.testing.assert_array_equal(
        as_opponent(reloaded(model, env=scaler), CLASSIC).act_batch(observations, masks),
        model.predict(scaler.normalize_obs(observations), deterministic=True)[0],
    )
    plain = make_vec_env(1)
    envs = (None, plain, VecNormalize(plain), VecNormalize(plain, norm_obs=False))
    without = [reloaded(model, env=env, force_reset=r) for env in envs for r in (True, False)]
    for each in without:
        with pytest.raises(ValueError, match=r"VecNormalize\.load"):
            kb.evaluate(each, "random", games=2)
    for each in (model, *without):
        with pytest.raises(ValueError, match="VecNormalize"):
            export_policy(each, file)
    assert not file.exists()


@pytest.mark.parametrize(
    "rules", [{"faces": 3}, {"open_hand": True}, {"betting": True, "stake": 2}]
)
def test_a_loaded_model_needs_its_environment_and_takes_its_rules(reloaded, file, rules):
    model = trained(env := make_vec_env(1, **rules))
    for options in ({}, rules):
        with pytest.raises(ValueError, match=r"MaskablePPO\.load\(path, env=env\)"):
            export_policy(reloaded(model), file, **options)
    assert rules_of(export_policy(reloaded(model, env=env), file)) == kb.Rules(**rules)


@pytest.mark.slow
def test_a_model_whose_workers_have_closed_needs_its_rules(file):
    env = SubprocVecEnv([partial(gymnasium.make, ID, faces=3)])
    model = trained(env, PPO)
    env.close()
    with pytest.raises(ValueError, match="Pass the rule options"):
        export_policy(model, file)
    assert rules_of(export_policy(model, file, faces=3)).faces == 3


def self_play(steps, env, **options):
    model = MaskablePPO("MlpPolicy", env, n_steps=16, n_epochs=2, gamma=1.0, seed=0, **options)
    env.follow(model)
    return model.learn(steps)


@pytest.mark.slow
def test_a_users_own_script_learns_by_self_play():
    env = SelfPlayEnv(128, snapshot_every=8192, faces=2)
    model = self_play(60_000, env, batch_size=512, learning_rate=5e-3, gae_lambda=0.8)
    assert kb.evaluate(model, "random", games=1000, adjust=False)["results"][0]["low"] > 0.6


def test_self_play_takes_snapshots_as_it_goes_and_repeats():
    envs = [SelfPlayEnv(4, snapshot_every=64, max_snapshots=8, open_hand=True) for _ in range(2)]
    first, second = (self_play(192, env).policy.parameters_to_vector() for env in envs)
    np.testing.assert_array_equal(first, second)
    state = envs[0].pool.state()
    assert state["taken"] == [4]
    assert (state["0/logits.weight"] != state["3/logits.weight"]).any()


def test_self_play_refuses_what_it_cannot_play_against():
    with pytest.raises(ValueError, match=r"follow\(model\)"):
        trained(SelfPlayEnv(1))
    with pytest.raises(ValueError, match="VecNormalize"):
        self_play(16, VecNormalize(SelfPlayEnv(4)))


def swapped(observation):
    return np.concatenate(
        [observation[..., 18:36], observation[..., :18], observation[..., 36:]], -1
    )


class SwapSides(gymnasium.Wrapper):
    def step(self, action):
        observation, *rest = self.env.step(action)
        return swapped(observation), *rest


class VecSwapSides(VecEnvWrapper):
    def reset(self):
        return swapped(self.venv.reset())

    def step_wait(self):
        observations, *rest = self.venv.step_wait()
        return swapped(observations), *rest


class Mirror(gymnasium.Wrapper):
    def step(self, action):
        return self.env.step(2 - action)


class Bonus(gymnasium.Wrapper):
    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        return observation, reward + 0.1, *rest


def halved():
    return gymnasium.wrappers.TransformObservation(gymnasium.make(ID), lambda o: o / 2, None)


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        (lambda: SwapSides(gymnasium.make(ID)), "observations pass through SwapSides"),
        (lambda: VecSwapSides(make_vec_env(2)), "observations pass through VecSwapSides"),
        (lambda: Mirror(gymnasium.make(ID)), "actions pass through Mirror"),
        (halved, "TransformObservation"),
        (lambda: VecFrameStack(make_vec_env(1), 2), "frame stacks"),
    ],
)
def test_a_wrapper_that_changes_the_game_is_refused(env, cause, file):
    with pytest.raises(ValueError, match=cause):
        export_policy(trained(env(), PPO), file)


def test_a_wrapper_shows_after_loading_too(reloaded, file):
    with pytest.raises(ValueError, match="no game shows"):
        export_policy(reloaded(trained(halved()), env=make_vec_env(1), force_reset=False), file)


def test_shaped_rewards_cost_only_the_critic(file):
    exported = export_policy(trained(Bonus(gymnasium.make(ID))), file)
    assert not kb.load_opponent(exported).has_critic


class Halving(FlattenExtractor):
    def forward(self, observations):
        return observations / 2


class WithNorm(MaskableActorCriticPolicy):
    def _build_mlp_extractor(self):
        super()._build_mlp_extractor()
        self.mlp_extractor.policy_net.append(torch.nn.LayerNorm(16))


class Contrary(MaskablePPO):
    def predict(self, observation, **options):
        return super().predict(swapped(observation), **options)


@pytest.mark.parametrize("options", [{"features_extractor_class": Halving}, {"policy": WithNorm}])
def test_another_network_plays_directly_and_is_not_exported(options, file):
    model, (observations, masks) = trained(make_vec_env(1), **options), positions()
    np.testing.assert_array_equal(
        as_opponent(model, CLASSIC).act_batch(observations, masks),
        model.predict(observations, action_masks=masks, deterministic=True)[0],
    )
    with pytest.raises(ValueError, match="Give the model itself"):
        export_policy(model, file)
    assert not file.exists()


def test_a_subclass_that_moves_otherwise_is_refused(file):
    with pytest.raises(ValueError, match="subclass"):
        export_policy(trained(make_vec_env(1), Contrary), file)
