"""What a Stable-Baselines3 model's environment says: its rules, and whether it is the raw game.

Import this only once there is a model, since it needs Stable-Baselines3.
"""

from __future__ import annotations

import copy
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common import vec_env

from ....errors import InputError
from ....game.observation import Layout, read_states
from ....game.options import MAX_FACES, Rules
from ...choices import any_legal

_CLOSED = (OSError, EOFError)  # a SubprocVecEnv's pipes, after close()
_LIBRARIES = ("gymnasium.", "stable_baselines3.", "sb3_contrib.")
_TRIAL_STEPS = 40
_AS_FUNCTION = "give evaluate a function that prepares the observation and calls model.predict"
_RESTORE = "load the model with env=VecNormalize.load(file, env)"
# Of the libraries' own wrappers, these change what they name. A subclass is taken to do so too.
_CHANGERS: dict[type, str] = {
    gymnasium.ObservationWrapper: "observations",
    gymnasium.ActionWrapper: "actions",
    gymnasium.RewardWrapper: "rewards",
    gymnasium.wrappers.NormalizeReward: "rewards",
}


def trained_rules(model: Any) -> Rules:
    if len(found := _env_rules(_env_of(model))) == 1:
        return found.pop()
    cause = "environments have different rules" if found else "environment is closed, or not ours"
    raise InputError(
        f"The model's rules are unknown: its {cause}. Pass the rule options that it trained under, "
        "as in export_policy(model, path, faces=6) or evaluate(model, rules={'faces': 6})."
    )


def check_inputs(model: Any, rules: Rules) -> bool:
    """Refuse a model that saw anything but the game, directly or through its own VecNormalize.

    Says whether its rewards were the game's too, without which its critic predicts no score.
    """
    env, seen, size = _env_of(model), model.observation_space, Layout.of(rules).size
    if seen.shape != (size,) or model.action_space != gymnasium.spaces.Discrete(rules.actions):
        raise InputError(
            f"The model's observations have the shape {seen.shape} and its actions are "
            f"{model.action_space}, but the rules '{rules}' have {size} inputs and {rules.actions} "
            "actions. Pass the rule options it trained under. With frame stacks or other such "
            f"wrappers, {_AS_FUNCTION}."
        )
    changed = _changes(env, next(iter(_env_rules(env)), rules))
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


def _env_of(model: Any) -> Any:
    if model.env is None:
        raise InputError(
            "A saved model keeps neither its rules nor its wrappers. Load it with the environment "
            f"that it trained in, as in {type(model).__name__}.load(path, env=env). If that had "
            f"VecNormalize, {_RESTORE}."
        )
    return model.env


def _check_normalisation(model: Any, vec_normalize: Any, rules: Rules) -> None:
    """Refuse a model that trained behind VecNormalize and now lacks it, or that may have.

    An on-policy model stores `_last_original_obs` only behind VecNormalize. An off-policy model
    always does, so only `_last_obs` can tell, which `load` drops unless `force_reset` is false.
    """
    if vec_normalize is not None:
        statistics = vec_normalize.obs_rms if vec_normalize.norm_obs else vec_normalize.ret_rms
        if statistics.count < min(model.num_timesteps / 2, 1000):
            raise InputError(
                "The model's VecNormalize is new, and lacks the statistics that it trained with. "
                f"To restore them, {_RESTORE}."
            )
    elif model._last_original_obs is not None and not hasattr(model, "replay_buffer"):
        raise InputError(f"The model was trained behind VecNormalize, so {_RESTORE}.")
    elif model._last_obs is not None:
        try:
            read_states(
                model._last_obs, Rules.from_options(rules.options() | {"faces": MAX_FACES}), "it"
            )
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


def _env_rules(env: Any) -> set[Rules]:
    """The rules of its games. Empty if it is closed, or none of this package's."""
    with suppress(*_CLOSED):
        if env.has_attr("rules"):
            return {rules for rules in env.get_attr("rules") if isinstance(rules, Rules)}
    return set()


def _changes(env: Any, rules: Rules) -> dict[str, str]:
    """Which of "observations", "actions" and "rewards" its wrappers change, and which one does.

    VecNormalize is left out. Wrappers in other processes can be told only by their base class.
    """
    found: dict[str, str] = {}
    if not isinstance(env.unwrapped, vec_env.DummyVecEnv):
        with suppress(*_CLOSED):
            for kind, what in _CHANGERS.items():
                if any(env.env_is_wrapped(kind)):
                    found[what] = f"a {kind.__name__}"
    for kind, wrapper in {type(each): each for each in _wrappers(env)}.items():
        changed = {what for base, what in _CHANGERS.items() if isinstance(wrapper, base)}
        if kind is gymnasium.wrappers.FlattenObservation:
            continue
        if not changed and not kind.__module__.startswith(_LIBRARIES):
            with suppress(Exception):  # one that cannot be copied or run alone gives no sign
                changed = _probe_wrapper(wrapper, rules)
        found |= dict.fromkeys(changed, kind.__name__)
    return found


def _wrappers(env: Any) -> Iterator[Any]:
    while isinstance(env, vec_env.VecEnvWrapper):
        yield env
        env = env.venv
    for single in env.envs if isinstance(env, vec_env.DummyVecEnv) else ():
        while isinstance(single, gymnasium.Wrapper):
            yield single
            single = single.env


class _Recorder(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Remembers what the game really took and gave."""

    def reset(self, **options: Any) -> Any:
        answer = self.env.reset(**options)
        self.shown = answer[0].copy()
        return answer

    def step(self, action: Any) -> Any:
        answer = self.env.step(action)
        self.taken, self.shown, self.paid = action, answer[0].copy(), answer[1]
        return answer


def _copy_around(wrapper: Any, old: Any, new: Any) -> Any:
    """A deep copy with `new` in place of `old`. Copied whole, a VecEnvWrapper recurses for ever."""
    twin = object.__new__(type(wrapper))
    members = vars(wrapper).get("class_attributes")  # a VecEnvWrapper's; they cannot be copied
    known = {id(wrapper): twin, id(old): new, id(members): members}
    vars(twin).update(copy.deepcopy(vars(wrapper), known))
    return twin


def _probe_wrapper(wrapper: Any, rules: Rules) -> set[str]:
    """Play through a copy of `wrapper` around new games, and see what comes out changed."""
    vectorised = isinstance(wrapper, vec_env.VecEnvWrapper)
    games = [
        _Recorder(gymnasium.make("Knucklebones-v0", disable_env_checker=True, **rules.options()))
        for _ in range(wrapper.num_envs if vectorised else 1)
    ]
    if vectorised:
        inner = vec_env.DummyVecEnv([iter(games).__next__] * len(games))
        env = _copy_around(wrapper, wrapper.venv, inner)
    else:
        env = vec_env.DummyVecEnv([lambda: _copy_around(wrapper, wrapper.env, games[0])])
    env.seed(0)
    env.reset()
    changed, rng = set(), np.random.default_rng(0)
    for _ in range(_TRIAL_STEPS):
        masks = np.array([game.get_wrapper_attr("action_masks")() for game in games])
        actions = any_legal(masks, rng)
        observations, rewards, _, _ = env.step(actions)
        for what, outside, inside in (
            ("observations", observations, [game.shown for game in games]),
            ("actions", actions, [game.taken for game in games]),
            ("rewards", rewards, [game.paid for game in games]),
        ):
            if not np.array_equal(outside, np.array(inside)):
                changed.add(what)
    return changed
