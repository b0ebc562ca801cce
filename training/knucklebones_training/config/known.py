"""The learners and networks that a config may name: those in learners/, and a user's own.

A name is only ever looked up here. A user's class gets here when the user hands it over, in Python
or on the command line, so a config file never imports code.
"""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Mapping, Sequence
from types import ModuleType
from typing import Any, Protocol, runtime_checkable

from knucklebones_env.errors import InputError, brief, suggest
from knucklebones_env.user_code import UserCode


@runtime_checkable
class LearnerClass(Protocol):
    """What a config asks of a subclass of `Learner`, which in its turn is built on configs."""

    __name__: str
    name: str
    sections: Mapping[str, Any]
    networks: Mapping[str, Sequence[int]]

    def check(self, config: Any) -> None: ...
    def track(self, config: Any) -> str | None: ...
    def __call__(self, config: Any) -> Any: ...
    def __hash__(self) -> int: ...


# Released names of learners and configs, and what each is called now.
ALIASES = {"judge": "piece-td"}
_shipped: dict[str, LearnerClass] = {}
_own_learners: dict[str, LearnerClass] = {}
_own_networks: dict[str, Any] = {}


def ship(modules: Iterable[ModuleType]) -> None:
    """Make known the learners that these modules define."""
    found = {x.name: x for module in modules for x in vars(module).values() if _is_learner(x)}
    _shipped.update(sorted(found.items()))


def _is_learner(thing: Any) -> bool:
    is_class = isinstance(thing, type) and not inspect.isabstract(thing)
    return is_class and isinstance(thing, LearnerClass)


def learners() -> dict[str, LearnerClass]:
    return _shipped | _own_learners


def learner_named(name: str) -> LearnerClass | None:
    known, name = learners(), name.strip().lower()
    return known.get(name) or known.get(ALIASES.get(name, name))


def find_learner(name: str) -> LearnerClass:
    if (learner := learner_named(name)) is None:
        raise InputError(
            f"there is no algorithm {brief(name)}. {suggest(name, learners())} A config never "
            "imports code, so for your own add --learner module:Class, or learner= in Python."
        )
    return learner


def find_network(name: str | None) -> Any:
    if name not in _own_networks:
        raise InputError(
            f"This config trains a network of your own{f' ({brief(name)})' if name else ''}, and "
            "a config never imports code. Add --network module:Class, or network= in Python."
        )
    return _own_networks[name]


def hand_over(learner: Any = None, network: Any = None) -> dict[str, Any]:
    """Make a user's code known, and give the config keys that choose it.

    Each is the thing itself, or `module:attribute` as the user typed it.
    """
    keys: dict[str, Any] = {}
    if learner is not None:
        learner = _imported(learner, "learner")
        if not _is_learner(learner):
            raise InputError(
                f"{brief(learner)} is not a learner. Give a subclass of "
                "knucklebones_training.Learner that defines advance()."
            )
        if _shipped.get(learner.name, learner) is not learner:
            raise InputError(f"{learner.name} is a shipped algorithm. Give yours another `name`.")
        _own_learners[learner.name] = learner
        keys["algorithm"] = learner.name
    if network is not None:
        network = _imported(network, "network")
        if not callable(network):
            raise InputError(
                f"{brief(network)} is not a network. Give a torch.nn.Module, its class, or a "
                "function that makes one."
            )
        name = getattr(network, "__name__", type(network).__name__)
        _own_networks[name] = network
        keys["policy"] = {"kind": "module", "hidden": [], "activation": "relu", "module": name}
    return keys


def _imported(spec: Any, what: str) -> Any:
    if not isinstance(spec, str):
        return spec
    with UserCode.of(spec, what).loading(what, f"a {what}'s class") as found:
        return found
