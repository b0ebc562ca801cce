"""Turns a learner's attributes into named arrays, and back. Nothing is ever pickled."""

from __future__ import annotations

import json
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from knucklebones_env.envs.batch import BatchEnv
from knucklebones_env.errors import InputError
from knucklebones_env.game.batch import Games

Arrays: TypeAlias = dict[str, NDArray[Any]]
_SCALAR = None | int | float | str | np.number | np.bool_
_FROM_THE_CONFIG = ("config", "rules", "device", "spreads")


def under(prefix: str, arrays: Arrays) -> Arrays:
    """The arrays whose names begin with `prefix`, without it."""
    return {n.removeprefix(prefix): a for n, a in arrays.items() if n.startswith(prefix)}


def as_json(value: object) -> NDArray[np.uint8]:
    """`value` as the bytes of its JSON, since a checkpoint holds only arrays."""
    return np.frombuffer(json.dumps(value, default=lambda v: v.tolist()).encode(), np.uint8)


class LearnerState:
    """Saves and restores a learner's attributes, except those whose names begin with _.

    A checkpoint stores values and no types. A restore pours them into the attributes of a newly
    made learner, so each attribute must keep the structure that `__init__` gave it.
    """

    def __init__(self, learner: object) -> None:
        self._learner, self._name = learner, type(learner).__name__
        self._structures = {name: _structure(value) for name, value in self._attributes().items()}
        self.state()  # refuses now whatever it cannot hold

    def _attributes(self) -> dict[str, object]:
        attributes = vars(self._learner).items()
        return {n: v for n, v in attributes if n[0] != "_" and n not in _FROM_THE_CONFIG}

    def state(self) -> Arrays:
        arrays: Arrays = {}
        for name, value in self._attributes().items():
            if self._structures.get(name) != (structure := _structure(value)):
                raise InputError(
                    f"{self._name}.{name} became a {structure} after __init__, so a resumed run "
                    "would lack it. Give it such a value there, or if it need not last between "
                    "iterations, begin its name with an underscore."
                )
            arrays |= _flatten(name, value)
        return arrays

    def restore(self, arrays: Arrays) -> None:
        for name, value in self._attributes().items():
            try:
                setattr(self._learner, name, _restored(name, value, arrays))
            except (KeyError, RuntimeError, ValueError) as error:
                raise InputError(
                    f"The checkpoint does not fit {self._name}.{name} as it now is "
                    f"({str(error)[:300]}). Undo the change to its code, or choose another --out."
                ) from None
        for name, array in self.state().items():
            if not np.array_equal(array.ravel(), arrays.get(name, array).ravel(), equal_nan=True):
                raise InputError(
                    f"{self._name}.{name} did not come back from the checkpoint as it was saved. "
                    "In __init__, give each attribute memory of its own, and its final precision."
                )


def _structure(value: object) -> str:
    """The attribute's type in words, as far as a restore takes it from the new learner."""
    if isinstance(value, _SCALAR):
        return "plain value"
    if isinstance(value, tuple):
        return f"{type(value).__name__} of ({', '.join(map(_structure, value))})"
    if isinstance(value, torch.optim.Optimizer):
        sizes = [len(group["params"]) for group in value.param_groups]
        return f"{type(value).__name__} over groups of {sizes} parameters"
    half = isinstance(value, Tensor) and value.dtype == torch.bfloat16
    return "bfloat16 " * half + type(value).__name__


def _settings(value: nn.Module | torch.optim.Optimizer) -> list[dict[str, object]]:
    """What a learner may change in a module or an optimizer, beside its tensors."""
    if isinstance(value, torch.optim.Optimizer):
        return [{k: v for k, v in g.items() if k != "params"} for g in value.param_groups]
    modes: list[dict[str, object]] = [{"training": part.training} for part in value.modules()]
    return modes + [{"requires_grad": weight.requires_grad} for weight in value.parameters()]


def _restore_settings(
    value: nn.Module | torch.optim.Optimizer, settings: list[dict[str, Any]]
) -> None:
    if isinstance(value, nn.Module):
        for part, own in zip([*value.modules(), *value.parameters()], settings, strict=True):
            setattr(part, *own.popitem())
        return
    for group, own in zip(value.param_groups, settings, strict=True):
        for key, setting in own.items():
            if isinstance(template := group.get(key), Tensor):
                setting = template.new_tensor(setting)
            group[key] = tuple(setting) if isinstance(template, tuple) else setting


def _flatten(name: str, value: object) -> Arrays:
    """`value` as arrays, under names that begin with `name` and nest with slashes."""
    if isinstance(value, Tensor):
        wide = value.float() if value.dtype == torch.bfloat16 else value
        return {name: wide.detach().cpu().numpy()}
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf":
        return {name: np.asarray(value)}
    if isinstance(value, _SCALAR):
        return {f"{name}.json": as_json(value)}
    if isinstance(value, np.random.Generator):
        return {name: as_json(value.bit_generator.state)}
    parts = _children(name, value).items()
    arrays = {k: a for key, part in parts for k, a in _flatten(f"{name}/{key}", part).items()}
    if isinstance(value, nn.Module | torch.optim.Optimizer):
        arrays[f"{name}.settings"] = as_json(_settings(value))
    return arrays


def _children(name: str, value: object) -> dict[str, object]:
    if isinstance(value, nn.Module):
        return dict(value.state_dict())
    if isinstance(value, torch.optim.Optimizer):
        state = value.state_dict()["state"]
        return {f"{k}/{key}": part for k, parts in state.items() for key, part in parts.items()}
    if isinstance(value, Games | BatchEnv):
        # Field by field, so that a checkpoint does not depend on how a record is laid out.
        states = _games(value).states
        return {field: states[field] for field in states.dtype.names or ()}
    if isinstance(value, tuple):
        return {str(k): item for k, item in enumerate(value)}
    if hasattr(value, "state") and hasattr(value, "restore"):
        return dict(value.state())
    raise InputError(
        f"The learner's attribute {name} is a {type(value).__name__}, which a checkpoint cannot "
        "hold. If it never changes, begin its name with an underscore. Otherwise use arrays, "
        "tensors, numbers or tuples of them, or an object with state() and restore(arrays)."
    )


def _restored(name: str, template: Any, arrays: Arrays) -> object:
    """The inverse of `_flatten`. It takes its type from `template`, and fills that if it can."""
    if isinstance(template, Tensor):
        stored = torch.tensor(arrays[name])
        stored = stored.to(
            template.device, template.dtype if template.dtype == torch.bfloat16 else None
        )
        fits = stored.numel() == template.numel() == 1 or stored.shape == template.shape
        if fits and stored.dtype == template.dtype:
            template.detach().copy_(stored.reshape(template.shape))
            return template
        return stored
    if isinstance(template, np.ndarray):
        array = arrays[name]
        if (template.shape, template.dtype) == (
            array.shape,
            array.dtype,
        ) and template.flags.writeable:
            np.copyto(template, array)
            return template
        return array.copy()
    if isinstance(template, _SCALAR):
        if f"{name}.json" in arrays:
            return json.loads(arrays[f"{name}.json"].tobytes())
        return arrays[name][()] if name in arrays else template  # older checkpoints have no counts
    if isinstance(template, np.random.Generator):
        template.bit_generator.state = json.loads(arrays[name].tobytes())
        return template
    if isinstance(template, tuple):
        items = [_restored(f"{name}/{k}", item, arrays) for k, item in enumerate(template)]
        return getattr(type(template), "_make", tuple)(items)
    parts = under(f"{name}/", arrays)
    if isinstance(template, nn.Module):
        template.load_state_dict({key: torch.tensor(array) for key, array in parts.items()})
    elif isinstance(template, torch.optim.Optimizer):
        _restore_optimizer(template, parts)
    elif isinstance(template, Games | BatchEnv):
        for field, array in parts.items():
            _games(template).states[field] = array
    else:
        template.restore(parts)
    if f"{name}.settings" in arrays:  # older checkpoints have none
        _restore_settings(template, json.loads(arrays[f"{name}.settings"].tobytes()))
    return template


def _restore_optimizer(optimizer: torch.optim.Optimizer, arrays: Arrays) -> None:
    state: dict[int, dict[str, object]] = {}
    for key, array in arrays.items():
        number, name = key.split("/")
        own = state.setdefault(int(number), {})
        if name.endswith(".json"):
            own[name.removesuffix(".json")] = json.loads(array.tobytes())
        else:
            own[name] = torch.tensor(array.reshape(()) if name == "step" else array)
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})


def _games(holder: Games | BatchEnv) -> Games:
    return holder if isinstance(holder, Games) else holder._games
