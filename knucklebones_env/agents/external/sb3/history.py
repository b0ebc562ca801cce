"""What a Stable-Baselines3 model was trained on: its rules, and whether it saw the raw game.

A saved model keeps neither its environment nor VecNormalize's statistics. It does keep its spaces,
its last observations, and its optimiser's mean square gradient at each input. Only that last shows
the faces of a model that trained on a few games at a time, or that an off-policy one was scaled.
"""

from __future__ import annotations

from itertools import product
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ....errors import InputError
from ....game.observation import Layout, read_states
from ....game.options import MAX_FACES, SWITCHES, Rules
from .wrappers import changes, env_rules

_ENOUGH_STEPS = 64  # after which a face that never came up is not on the die
_AS_FUNCTION = "give evaluate a function that prepares the observation and calls model.predict"


def trained_rules(model: Any) -> Rules:
    """The rules that `model` trained under, or a request for them."""
    if len(found := env_rules(model.env)) == 1:
        return found.pop()
    shaped = _rules_by_shape(model)
    if found:
        unknown = "its environments have different rules"
    elif shaped.betting:
        unknown = "it has no open environment, and does not store the betting options"
    elif faces := _faces(model, shaped):
        return Rules.from_options(shaped.options() | {"faces": faces})
    else:
        unknown = "it has no open environment, and does not show how many faces the dice had"
    raise InputError(
        f"The model's rules are unknown: {unknown}. Pass the rule options that it trained under, "
        "as in export_policy(model, path, faces=6) or evaluate(model, rules={'faces': 6})."
    )


def check_inputs(model: Any, rules: Rules) -> bool:
    """Refuse a model that saw anything but the game, directly or through its own VecNormalize.

    Says whether its rewards were the game's too, without which its critic predicts no score.
    """
    shaped = _rules_by_shape(model)
    if any(getattr(shaped, name) != getattr(rules, name) for name in SWITCHES):
        raise InputError(
            f"The model has {Layout.of(shaped).size} inputs and {shaped.actions} actions, but the "
            f"rules '{rules}' have {Layout.of(rules).size} and {rules.actions}. "
            "Pass the rule options it trained under."
        )
    own = next(iter(env_rules(model.env)), None) or rules
    changed, scaler = changes(model.env, own), model.get_vec_normalize_env()
    for what in ("observations", "actions"):
        if what in changed:
            raise InputError(
                f"The model's {what} pass through {changed[what]}, which changes them. "
                f"Train without that wrapper, or {_AS_FUNCTION}."
            )
    if scaler is not None and scaler.norm_obs:
        if scaler.obs_rms.count < min(model.num_timesteps / 2, 1000):
            raise InputError(
                "The model's VecNormalize is new, and lacks the statistics that it trained with. "
                "Restore them with VecNormalize.load(file, env)."
            )
    elif sign := _sign_of_other_observations(model, own):
        raise InputError(
            f"The model was not trained on the game's own observations: {sign}. If VecNormalize "
            "scaled them, load the model with env=VecNormalize.load(file, env) and give it to "
            f"evaluate. For another wrapper, {_AS_FUNCTION}."
        )
    scaled = scaler.norm_reward if scaler is not None else _was_behind_vec_normalize(model)
    return not scaled and "rewards" not in changed


def _rules_by_shape(model: Any) -> Rules:
    seen, actions = model.observation_space, model.action_space
    for switches in product((False, True), repeat=len(SWITCHES)):
        rules = Rules.from_options(dict(zip(SWITCHES, switches, strict=True)))
        fits = isinstance(seen, spaces.Box) and seen.shape == (Layout.of(rules).size,)
        if fits and actions == spaces.Discrete(rules.actions):
            return rules
    shape = f"the shape {seen.shape}" if seen.shape else f"a {type(seen).__name__} space"
    raise InputError(
        f"The model's observations have {shape} and its actions are {actions}, as under no rules. "
        f"Train without frame stacks or other such wrappers, or {_AS_FUNCTION}."
    )


def _sign_of_other_observations(model: Any, rules: Rules) -> str | None:
    layout, last = Layout.of(rules), model._last_obs
    if last is not None:
        try:
            read_states(last, Rules.from_options(rules.options() | {"faces": MAX_FACES}), "it")
        except InputError:
            return "the last ones that it saw are such as no game shows"
    gradients = _input_gradients(model)
    # The learner is always to move, so that entry is 1, and its weights learn as the biases do.
    if gradients is not None and not np.isclose(gradients[layout.turn.start], 1, atol=0.05):
        return "its optimiser's state shows that they were shifted or scaled"
    if last is None and gradients is None and _was_behind_vec_normalize(model):
        return "it was trained behind VecNormalize"
    space, fixed = model.observation_space, slice(layout.turn.stop)
    bounded = not space.low.any() and (space.high[fixed] == layout.high[fixed]).all()
    if not bounded and (last is None or not last[:, layout.grids].any()):
        return "its observation space has other bounds"
    return None


def _was_behind_vec_normalize(model: Any) -> bool:
    """Off-policy algorithms always keep an original observation, and so give no sign."""
    return model._last_original_obs is not None and not hasattr(model, "replay_buffer")


def _faces(model: Any, shaped: Rules) -> int | None:
    """The highest face that the model has met, where that settles how many the dice have."""
    dice = Layout.of(shaped).dice.stop

    def highest(entries: NDArray[Any]) -> int:
        met = (entries[..., :dice] != 0).reshape(-1, MAX_FACES).any(axis=0)
        return int(np.flatnonzero(met).max(initial=-1)) + 1

    last, gradients = model._last_obs, _input_gradients(model)
    shown = 0 if last is None else highest(last)
    if shown == MAX_FACES or (shown >= 2 and len(last) >= _ENOUGH_STEPS):
        return shown
    if gradients is not None and (learned := highest(gradients)) >= max(shown, 2):
        return learned if learned == MAX_FACES or model.num_timesteps >= _ENOUGH_STEPS else None
    return None


def _input_gradients(model: Any) -> NDArray[Any] | None:
    """[input]: the mean square gradient of the first layer's weights, over that of its biases."""
    from stable_baselines3.common.torch_layers import FlattenExtractor

    policy = model.policy
    optimizer = getattr(policy, "optimizer", None)
    if optimizer is None or getattr(policy, "features_extractor_class", None) != FlattenExtractor:
        return None
    group = optimizer.param_groups[0]
    weights, biases = (optimizer.state.get(each, {}) for each in group["params"][:2])
    for key in ("exp_avg_sq", "square_avg"):  # Adam's and RMSprop's
        if key in weights and key in biases and not group.get("weight_decay"):
            squares, unit = weights[key].cpu().numpy(), float(biases[key].sum())
            if unit > 0 and squares.shape[1:] == model.observation_space.shape:
                ratios: NDArray[Any] = squares.sum(axis=0) / unit
                return ratios
    return None
