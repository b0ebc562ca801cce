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


def as_json(value: Any) -> NDArray[np.uint8]:
    return np.frombuffer(json.dumps(value, default=lambda v: v.tolist()).encode(), np.uint8)


class Keeper:
    """Saves and restores each attribute that a new learner has, unless its name begins with _."""

    def __init__(self, learner: Any) -> None:
        self._learner, self._name = learner, type(learner).__name__
        self._forms = {name: _form(value) for name, value in self._kept().items()}
        self.state()  # refuses now whatever it cannot hold

    def _kept(self) -> dict[str, Any]:
        attributes = vars(self._learner).items()
        return {n: v for n, v in attributes if n[0] != "_" and n not in _FROM_THE_CONFIG}

    def state(self) -> Arrays:
        arrays: Arrays = {}
        for name, value in self._kept().items():
            if self._forms.get(name) is not _form(value):
                raise InputError(
                    f"{self._name}.{name} became a {type(value).__name__} after __init__, so a "
                    "resumed run would lack it. Give it such a value there, or if it need not "
                    "last from round to round, begin its name with an underscore."
                )
            arrays |= _arrays(name, value)
        return arrays

    def restore(self, arrays: Arrays) -> None:
        for name, value in self._kept().items():
            try:
                setattr(self._learner, name, _restored(name, value, arrays))
            except (KeyError, RuntimeError, ValueError) as error:
                raise InputError(
                    f"The checkpoint does not fit {self._name}.{name} as it now is "
                    f"({str(error)[:300]}). Undo the change to its code, or choose another --out."
                ) from None


def _form(value: Any) -> Any:
    return _SCALAR if isinstance(value, _SCALAR) else type(value)


def _arrays(name: str, value: Any) -> Arrays:
    if isinstance(value, Tensor):
        wide = value.float() if value.dtype == torch.bfloat16 else value
        return {name: wide.detach().cpu().numpy()}
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf":
        return {name: np.asarray(value)}
    if isinstance(value, _SCALAR):
        return {f"{name}.json": as_json(value)}
    if isinstance(value, np.random.Generator):
        return {name: as_json(value.bit_generator.state)}
    parts = _parts(name, value).items()
    return {k: a for key, part in parts for k, a in _arrays(f"{name}/{key}", part).items()}


def _parts(name: str, value: Any) -> dict[Any, Any]:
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
        return dict(enumerate(value))
    if hasattr(value, "state") and hasattr(value, "restore"):
        return dict(value.state())
    raise InputError(
        f"The learner's attribute {name} is a {type(value).__name__}, which a checkpoint cannot "
        "hold. If it never changes, begin its name with an underscore. Otherwise use arrays, "
        "tensors, numbers or tuples of them, or an object with state() and restore(arrays)."
    )


def _restored(name: str, like: Any, arrays: Arrays) -> Any:
    """What `arrays` hold under `name`, in the form of `like`, and in `like` itself if it can be."""
    if isinstance(like, Tensor):
        stored = torch.tensor(arrays[name])
        if stored.numel() == like.numel() == 1 or stored.shape == like.shape:
            like.detach().copy_(stored.reshape(like.shape))
            return like
        return stored.to(like)
    if isinstance(like, np.ndarray):
        if like.shape == arrays[name].shape and like.flags.writeable:
            np.copyto(like, arrays[name])
            return like
        return arrays[name].copy()
    if isinstance(like, _SCALAR):
        if f"{name}.json" in arrays:
            return json.loads(arrays[f"{name}.json"].tobytes())
        return arrays[name][()] if name in arrays else like  # older checkpoints have no counts
    if isinstance(like, np.random.Generator):
        like.bit_generator.state = json.loads(arrays[name].tobytes())
        return like
    if isinstance(like, tuple):
        items = [_restored(f"{name}/{k}", item, arrays) for k, item in enumerate(like)]
        return getattr(type(like), "_make", tuple)(items)
    parts = under(f"{name}/", arrays)
    if isinstance(like, nn.Module):
        like.load_state_dict({key: torch.tensor(array) for key, array in parts.items()})
    elif isinstance(like, torch.optim.Optimizer):
        _restore_optimizer(like, parts)
    elif isinstance(like, Games | BatchEnv):
        for field, array in parts.items():
            _games(like).states[field] = array
    else:
        like.restore(parts)
    return like


def _restore_optimizer(optimizer: torch.optim.Optimizer, arrays: Arrays) -> None:
    state: dict[int, dict[str, Tensor]] = {}
    for key, array in arrays.items():
        number, name = key.split("/")
        stored = torch.tensor(array.reshape(()) if name == "step" else array)
        state.setdefault(int(number), {})[name] = stored
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})


def _games(holder: Games | BatchEnv) -> Games:
    return holder if isinstance(holder, Games) else holder._games
