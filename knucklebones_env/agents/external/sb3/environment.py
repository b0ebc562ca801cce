"""Inspects an SB3 model's environment, for its rules and for wrappers that alter the game.

We feed a model raw observations, so one that trained on altered ones would play badly with no
error. Import this module only once there is a model, since it needs Stable-Baselines3.
"""

from __future__ import annotations

import copy
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, SupportsFloat, TypeVar

import gymnasium
import numpy as np
from stable_baselines3.common import vec_env
from stable_baselines3.common.base_class import BaseAlgorithm

from ....errors import InputError
from ....game.layout import Floats
from ....game.observation import Layout, read_states
from ....game.options import MAX_FACES, Rules
from ...choices import sample_legal

_GymWrapper = gymnasium.Wrapper[Floats, int, Floats, int]
_Wrapper = TypeVar("_Wrapper")
_CLOSED = (OSError, EOFError)  # a SubprocVecEnv's pipes, after close()
_LIBRARIES = ("gymnasium.", "stable_baselines3.", "sb3_contrib.")
_TRIAL_STEPS = 40
_AS_FUNCTION = "give evaluate a function that prepares the observation and calls model.predict"
_RESTORE = "load the model with env=VecNormalize.load(file, env)"
# What each of Gymnasium's wrapper classes changes. A subclass is taken to do the same.
_WRAPPER_EFFECTS: dict[type, str] = {
    gymnasium.ObservationWrapper: "observations",
    gymnasium.ActionWrapper: "actions",
    gymnasium.RewardWrapper: "rewards",
    gymnasium.wrappers.NormalizeReward: "rewards",
}


def trained_rules(model: BaseAlgorithm) -> Rules:
    """The rules of the model's environment. It raises if they are unknown, or differ within it."""
    if len(rules := _env_rules(_env_of(model))) == 1:
        return rules.pop()
    cause = "environments have different rules" if rules else "environment is closed, or not ours"
    raise InputError(
        f"The model's rules are unknown: its {cause}. Pass the rule options that it trained under, "
        "as in export_policy(model, path, faces=6) or evaluate(model, rules={'faces': 6})."
    )


def check_inputs(model: BaseAlgorithm, rules: Rules) -> bool:
    """Refuse a model whose observations or actions were altered, other than by its VecNormalize.

    Returns whether its rewards were unaltered too. Only then does its critic predict the game's
    result.
    """
    env, space, size = _env_of(model), model.observation_space, Layout.of(rules).size
    if space.shape != (size,) or model.action_space != gymnasium.spaces.Discrete(rules.actions):
        raise InputError(
            f"The model's observations have the shape {space.shape} and its actions are "
            f"{model.action_space}, but the rules '{rules}' have {size} inputs and {rules.actions} "
            "actions. Pass the rule options it trained under. With frame stacks or other such "
            f"wrappers, {_AS_FUNCTION}."
        )
    changed = _wrapper_effects(env, next(iter(_env_rules(env)), rules))
    for what in ("observations", "actions"):
        if what in changed:
            raise InputError(
                f"The model's {what} pass through {changed[what]}, which changes them. "
                f"Train without that wrapper, or {_AS_FUNCTION}."
            )
    vec_normalize = model.get_vec_normalize_env()
    _check_normalisation(model, vec_normalize, rules)
    return (
        not (vec_normalize is not None and vec_normalize.norm_reward) and "rewards" not in changed
    )


def _env_of(model: BaseAlgorithm) -> vec_env.VecEnv:
    if model.env is None:
        raise InputError(
            "A saved model keeps neither its rules nor its wrappers. Load it with the environment "
            f"that it trained in, as in {type(model).__name__}.load(path, env=env). If that had "
            f"VecNormalize, {_RESTORE}."
        )
    return model.env


def _check_normalisation(
    model: BaseAlgorithm, vec_normalize: vec_env.VecNormalize | None, rules: Rules
) -> None:
    """Refuse a model that trained behind VecNormalize and now lacks it, or that may have.

    An on-policy model stores `_last_original_obs` only behind VecNormalize. An off-policy model
    always does, so only `_last_obs` can tell, which `load` drops unless `force_reset` is false.
    """
    if vec_normalize is not None:
        statistics = vec_normalize.obs_rms if vec_normalize.norm_obs else vec_normalize.ret_rms
        assert not isinstance(statistics, dict)  # `check_inputs` has refused Dict observations
        if statistics.count < min(model.num_timesteps / 2, 1000):
            raise InputError(
                "The model's VecNormalize is new, and lacks the statistics that it trained with. "
                f"To restore them, {_RESTORE}."
            )
    elif model._last_original_obs is not None and not hasattr(model, "replay_buffer"):
        raise InputError(f"The model was trained behind VecNormalize, so {_RESTORE}.")
    elif model._last_obs is not None:
        try:
            any_faces = Rules.from_options(rules.options() | {"faces": MAX_FACES})
            read_states(np.asarray(model._last_obs), any_faces, "it")
        except InputError:
            raise InputError(
                "The model's last observations are such as no game shows. If VecNormalize scaled "
                f"them, {_RESTORE}. For another wrapper, {_AS_FUNCTION}."
            ) from None
    elif model._last_original_obs is not None:
        raise InputError(
            "Only its last observations show whether this model was trained behind VecNormalize, "
            f"and loading dropped them. Keep them with {type(model).__name__}.load(path, env=env, "
            f"force_reset=False). Or if it was, {_RESTORE}."
        )


def _env_rules(env: vec_env.VecEnv) -> set[Rules]:
    """The rules of its games. Empty if it is closed, or none of this package's."""
    with suppress(*_CLOSED):
        if env.has_attr("rules"):
            return {rules for rules in env.get_attr("rules") if isinstance(rules, Rules)}
    return set()


def _wrapper_effects(env: vec_env.VecEnv, rules: Rules) -> dict[str, str]:
    """Which of "observations", "actions" and "rewards" are changed, each with its wrapper's name.

    VecNormalize is left out. A user's own wrapper is tested by playing through it. A wrapper in
    another process can be recognised only by its base class.
    """
    effects: dict[str, str] = {}
    if not isinstance(env.unwrapped, vec_env.DummyVecEnv):
        with suppress(*_CLOSED):
            for kind, what in _WRAPPER_EFFECTS.items():
                if any(env.env_is_wrapped(kind)):
                    effects[what] = f"a {kind.__name__}"
    for kind, wrapper in {type(each): each for each in _wrappers(env)}.items():
        changed = {what for base, what in _WRAPPER_EFFECTS.items() if isinstance(wrapper, base)}
        if kind is gymnasium.wrappers.FlattenObservation:
            continue
        if not changed and not kind.__module__.startswith(_LIBRARIES):
            with suppress(Exception):  # one that cannot be copied or run alone gives no sign
                changed = _probe_wrapper(wrapper, rules)
        effects |= dict.fromkeys(changed, kind.__name__)
    return effects


def _wrappers(env: vec_env.VecEnv) -> Iterator[vec_env.VecEnvWrapper | _GymWrapper]:
    while isinstance(env, vec_env.VecEnvWrapper):
        yield env
        env = env.venv
    for single in env.envs if isinstance(env, vec_env.DummyVecEnv) else ():
        while isinstance(single, gymnasium.Wrapper):
            yield single
            single = single.env


class _Recorder(_GymWrapper):
    """Keeps the unwrapped game's last action, observation and reward."""

    def reset(self, **options: Any) -> tuple[Floats, dict[str, object]]:
        result = self.env.reset(**options)
        self.last_observation = result[0].copy()
        return result

    def step(self, action: int) -> tuple[Floats, SupportsFloat, bool, bool, dict[str, object]]:
        result = self.env.step(action)
        self.last_action, self.last_observation, self.last_reward = (
            action,
            result[0].copy(),
            result[1],
        )
        return result


def _copy_around(wrapper: _Wrapper, old: object, new: object) -> _Wrapper:
    """A deep copy of `wrapper` that wraps `new` in place of `old`.

    It copies the attributes, since `deepcopy` of a VecEnvWrapper itself recurses for ever.
    """
    clone = object.__new__(type(wrapper))
    members = vars(wrapper).get("class_attributes")  # a VecEnvWrapper's; they cannot be copied
    memo = {id(wrapper): clone, id(old): new, id(members): members}
    vars(clone).update(copy.deepcopy(vars(wrapper), memo))
    return clone


def _probe_wrapper(wrapper: vec_env.VecEnvWrapper | _GymWrapper, rules: Rules) -> set[str]:
    """Play random moves through a copy of `wrapper`, and return what it changes."""
    num_envs = wrapper.num_envs if isinstance(wrapper, vec_env.VecEnvWrapper) else 1
    games = [
        _Recorder(gymnasium.make("Knucklebones-v0", disable_env_checker=True, **rules.options()))
        for _ in range(num_envs)
    ]
    env: vec_env.VecEnv
    if isinstance(wrapper, vec_env.VecEnvWrapper):
        inner = vec_env.DummyVecEnv([iter(games).__next__] * len(games))
        env = _copy_around(wrapper, wrapper.venv, inner)
    else:
        env = vec_env.DummyVecEnv([lambda: _copy_around(wrapper, wrapper.env, games[0])])
    env.seed(0)
    env.reset()
    changed, rng = set(), np.random.default_rng(0)
    for _ in range(_TRIAL_STEPS):
        masks = np.array([game.get_wrapper_attr("action_masks")() for game in games])
        actions = sample_legal(masks, rng)
        observations, rewards, _, _ = env.step(actions)
        for what, outside, inside in (
            ("observations", observations, [game.last_observation for game in games]),
            ("actions", actions, [game.last_action for game in games]),
            ("rewards", rewards, [game.last_reward for game in games]),
        ):
            if not np.array_equal(np.asarray(outside), np.array(inside)):
                changed.add(what)
    return changed
