"""What the environment that a Stable-Baselines3 model still holds says about it.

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

from ....game.options import Rules
from ...choices import any_legal

_CLOSED = (OSError, EOFError)  # a SubprocVecEnv's pipes, after close()
_LIBRARIES = ("gymnasium.", "stable_baselines3.", "sb3_contrib.")
_TRIAL_STEPS = 40
# Of the libraries' own wrappers, these change what they name. A subclass is taken to do so too.
_CHANGERS: dict[type, str] = {
    gymnasium.ObservationWrapper: "observations",
    gymnasium.ActionWrapper: "actions",
    gymnasium.RewardWrapper: "rewards",
    gymnasium.wrappers.NormalizeReward: "rewards",
}


def env_rules(env: Any) -> set[Rules]:
    """The rules of its games. Empty if it is None, closed, or none of this package's."""
    with suppress(*_CLOSED):
        if env is not None and env.has_attr("rules"):
            return {rules for rules in env.get_attr("rules") if isinstance(rules, Rules)}
    return set()


def changes(env: Any, rules: Rules) -> dict[str, str]:
    """Which of "observations", "actions" and "rewards" its wrappers change, and which one does.

    VecNormalize is left out. Wrappers in other processes can be told only by their base class.
    """
    found: dict[str, str] = {}
    if env is None:
        return found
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
                changed = _try_out(wrapper, rules)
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


class _Witness(gymnasium.Wrapper[Any, Any, Any, Any]):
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


def _try_out(wrapper: Any, rules: Rules) -> set[str]:
    """Play through a copy of `wrapper` around new games, and see what comes out changed."""
    vectorised = isinstance(wrapper, vec_env.VecEnvWrapper)
    games = [
        _Witness(gymnasium.make("Knucklebones-v0", disable_env_checker=True, **rules.options()))
        for _ in range(wrapper.num_envs if vectorised else 1)
    ]
    if vectorised:
        inner = vec_env.DummyVecEnv([iter(games).__next__] * len(games))
        env = _copy_around(wrapper, wrapper.venv, inner)
    else:
        env = vec_env.DummyVecEnv([lambda: _copy_around(wrapper, wrapper.env, games[0])])
    env.seed(0)
    env.reset()
    changed, random = set(), np.random.default_rng(0)
    for _ in range(_TRIAL_STEPS):
        masks = np.array([game.get_wrapper_attr("action_masks")() for game in games])
        actions = any_legal(masks, random)
        observations, rewards, _, _ = env.step(actions)
        for what, outside, inside in (
            ("observations", observations, [game.shown for game in games]),
            ("actions", actions, [game.taken for game in games]),
            ("rewards", rewards, [game.paid for game in games]),
        ):
            if not np.array_equal(outside, np.array(inside)):
                changed.add(what)
    return changed
