"""Writes exports: of a run, as safetensors or ONNX, and of a user's own MaskablePPO model."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from torch import nn

from knucklebones_env import __version__
from knucklebones_env.errors import InputError
from knucklebones_env.files import PathLike
from knucklebones_env.game.observation import Layout
from knucklebones_env.game.options import Rules
from knucklebones_env.networks.architecture import Architecture
from knucklebones_env.networks.export import Export, export_suffix

from .policies.onnx_export import write_onnx

_ACTIVATIONS = {nn.Tanh: "tanh", nn.ReLU: "relu"}


def export_policy(model: Any, path: PathLike, **rule_options: Any) -> Path:
    """Export a MaskablePPO model with an `MlpPolicy`, as safetensors or ONNX by `path`'s suffix.

    Without `rule_options` the rules are read from the model's environment. A model that has none,
    as after `load`, is taken to play the classic game.
    """
    target = Path(path).expanduser()
    suffix, rules = export_suffix(target), _rules_of(model, rule_options)
    policy = getattr(model, "policy", None)
    extractor = type(getattr(policy, "pi_features_extractor", None)).__name__
    if (
        policy is None
        or extractor != "FlattenExtractor"
        or policy.activation_fn not in _ACTIVATIONS
    ):
        raise InputError(
            "export_policy takes a MaskablePPO model with an MlpPolicy, the default features "
            "extractor, and Tanh or ReLU. Give any other agent to evaluate as a Python callable."
        )
    if model.get_vec_normalize_env() is not None and model.get_vec_normalize_env().norm_obs:
        raise InputError(
            "This model reads observations normalised by VecNormalize, which an export does not "
            "hold. Train with norm_obs=False, or give it to evaluate as a Python callable."
        )
    hidden = [layer for layer in policy.mlp_extractor.policy_net if isinstance(layer, nn.Linear)]
    layers = {f"hidden.{k}": layer for k, layer in enumerate(hidden)} | {
        "logits": policy.action_net
    }
    shape = next(iter(layers.values())).in_features, policy.action_net.out_features
    if shape != (Layout.of(rules).size, rules.actions):
        raise InputError(
            f"The model has {shape[0]} inputs and {shape[1]} actions, but the rules '{rules}' have "
            f"{Layout.of(rules).size} and {rules.actions}. Pass the rule options it trained under."
        )

    weights = {}
    for name, layer in layers.items():
        weights[f"{name}.weight"] = layer.weight.detach().cpu().numpy().T.copy()
        weights[f"{name}.bias"] = layer.bias.detach().cpu().numpy().copy()
    widths = tuple(layer.out_features for layer in hidden)
    architecture = Architecture("mlp", widths, _ACTIVATIONS[policy.activation_fn])
    origin = {"model": type(model).__name__, "steps": model.num_timesteps, "version": __version__}
    export = Export(rules, architecture, weights, origin)
    if suffix == ".onnx":
        write_onnx(export, target)
    else:
        export.save(target)
    return target


def _rules_of(model: Any, rule_options: dict[str, Any]) -> Rules:
    env = getattr(model, "env", None)
    if not rule_options and env is not None and env.has_attr("rules"):
        rules: Rules = env.get_attr("rules", 0)[0]
        return rules
    return Rules.from_options(rule_options)
