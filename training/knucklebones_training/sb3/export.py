"""Exports a user's own Stable-Baselines3 model, and checks that the file plays as it does."""

from __future__ import annotations

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.torch_layers import FlattenExtractor
from torch import nn

from knucklebones_env import __version__
from knucklebones_env.agents.base import Opponent
from knucklebones_env.agents.choices import softmax
from knucklebones_env.agents.external.probe import probe_games
from knucklebones_env.agents.external.sb3 import agent as sb3
from knucklebones_env.agents.load import as_opponent
from knucklebones_env.errors import InputError
from knucklebones_env.files import PathLike, refuse_existing, write_bytes
from knucklebones_env.game.layout import Floats
from knucklebones_env.game.options import RuleOptions, Rules
from knucklebones_env.networks.architecture import Architecture
from knucklebones_env.networks.export import Export, export_suffix

from ..networks.onnx_export import write_onnx

_ACTIVATIONS = {nn.Tanh: "tanh", nn.ReLU: "relu"}
_TOLERANCE = 2e-4  # in a probability or a value
_INSTEAD = "Give the model itself to evaluate, or as an opponent."


def export_policy(
    model: BaseAlgorithm,
    path: PathLike,
    *,
    force: bool = False,
    **rule_options: Unpack[RuleOptions],
) -> Path:
    """Export an `MlpPolicy` of MaskablePPO, PPO, A2C or DQN, as safetensors or ONNX by suffix.

    Without `rule_options` the rules are those of the model's environment. If the file would not
    play as the model does, or exists and `force` is false, this raises `ValueError`.
    """
    target = Path(path).expanduser()
    suffix = export_suffix(target)
    refuse_existing(target, force=force)
    if not sb3.is_model(model):
        raise InputError(
            f"export_policy takes a Stable-Baselines3 model, not a {type(model).__name__}. "
            "Give any other agent to evaluate as a Python callable."
        )
    rules = Rules.from_options(rule_options) if rule_options else sb3.model_rules(model)
    source = sb3.Model(model, rules)
    origin = {"model": source.name, "steps": int(model.num_timesteps), "version": __version__}
    export = replace(as_export(model, rules, critic=source.has_critic), origin=origin)
    with tempfile.TemporaryDirectory() as folder:
        trial = Path(folder, f"policy{suffix}")
        if suffix == ".onnx":
            write_onnx(export, trial)
        else:
            export.save(trial)
        _check(as_opponent(trial, rules), source)
        write_bytes(target, trial.read_bytes(), force=force)
    return target


def as_export(model: BaseAlgorithm, rules: Rules, *, critic: bool) -> Export:
    """A copy of the model's weights. A `critic` is kept only if it has the actor's widths."""
    policy: Any = model.policy  # its attributes differ with the algorithm
    vec_normalize = model.get_vec_normalize_env()
    if vec_normalize is not None and vec_normalize.norm_obs:
        raise InputError(
            "This model reads observations normalised by VecNormalize, which an export does not "
            f"hold. {_INSTEAD} Or train with norm_obs=False."
        )
    plain = policy.features_extractor_class is FlattenExtractor
    if not plain or policy.activation_fn not in _ACTIVATIONS or hasattr(policy, "quantile_net"):
        raise InputError(
            "export_policy takes an MlpPolicy of MaskablePPO, PPO, A2C or DQN, with the default "
            f"features extractor, and Tanh or ReLU. {_INSTEAD}"
        )
    if hasattr(policy, "q_net"):
        actor, value = _linears(policy.q_net), []
    else:
        towers = policy.mlp_extractor
        actor = _linears(getattr(towers, "policy_net", None), policy.action_net)
        value = _linears(getattr(towers, "value_net", None), policy.value_net)
    widths = tuple(layer.out_features for layer in actor[:-1])
    keeps_critic = critic and [layer.out_features for layer in value] == [*widths, 1]
    weights = _weights(actor, "hidden", "logits")
    if keeps_critic:
        weights |= _weights(value, "critic_hidden", "critic")
    activation = _ACTIVATIONS[policy.activation_fn]
    architecture = Architecture("mlp", widths, activation, critic=keeps_critic)
    if architecture.shapes(rules) != {name: w.shape for name, w in weights.items()}:
        raise _differs("its layers are not those of a plain MLP")
    return Export(rules, architecture, weights)


def _linears(*parts: nn.Module | None) -> list[nn.Linear]:
    modules = (module for part in parts if part is not None for module in part.modules())
    return [module for module in modules if isinstance(module, nn.Linear)]


def _weights(layers: list[nn.Linear], hidden: str, last: str) -> dict[str, Floats]:
    names = [*(f"{hidden}.{k}" for k in range(len(layers) - 1)), last]
    return {
        f"{name}.{part}": values.detach().cpu().float().numpy().T.copy()
        for name, layer in zip(names, layers, strict=False)
        for part, values in layer.named_parameters()
    }


def _check(exported: Opponent, source: sb3.Model) -> None:
    """Refuse an export whose moves, probabilities or values differ from the model's."""
    games = probe_games(source.rules)
    ratings = source.rate(games, games.all_indices)
    probs = exported.policy_probs(games, games.all_indices)
    if not sb3.are_best(ratings, probs.argmax(axis=1)):
        share = (probs.argmax(axis=1) == ratings.argmax(axis=1)).mean()
        raise _differs(f"they agree on {share:.1%} of the moves in {len(games):,} positions")
    if abs(probs - softmax(ratings)).max() > _TOLERANCE:
        raise _differs("their probabilities differ")
    if exported.has_critic:
        values = exported.critic(games, games.all_indices)
        if abs(values - source.critic(games, games.all_indices)).max() > _TOLERANCE:
            raise _differs("their values differ")


def _differs(how: str) -> InputError:
    return InputError(f"An export would not play as this model does: {how}. {_INSTEAD}")
