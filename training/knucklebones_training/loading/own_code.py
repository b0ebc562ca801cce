"""The learners and the network that a config may name: those in learners/, and a user's own.

A user hands a class over in Python or on the command line, so a config file never imports code.
"""

from __future__ import annotations

import inspect
from typing import TypeGuard

from knucklebones_env.errors import InputError, brief
from knucklebones_env.user_code import UserCode

from ..config import keys
from ..config.schema import LearnerClass, config_model
from ..learners import every_module
from ..learners.base import Learner


class OwnCode:
    """A registry of the shipped learners, with the user's own learner and network if given.

    `learner` and `network` are each the object itself, its `module:attribute`, or None.
    """

    def __init__(self, learner: object = None, network: object = None) -> None:
        self.learners = _shipped_learners()  # by name, with the user's own
        self.network = _imported(network, "network")
        self.chosen: dict[str, object] = {}  # the overrides that select the user's code
        if learner is not None:
            self._add_learner(_imported(learner, "learner"))
        if network is not None:
            self._add_network()
        self.key_types: dict[str, object] = {}  # of every learner's keys
        for each in self.learners.values():
            self.key_types |= keys.key_types(config_model(each))

    def _add_learner(self, learner: object) -> None:
        if not _is_learner(learner):
            raise InputError(
                f"{brief(learner)} is not a learner. Give a subclass of "
                "knucklebones_training.Learner that defines advance()."
            )
        if self.learners.setdefault(learner.name, learner) is not learner:
            raise InputError(f"{learner.name} is a shipped algorithm. Give yours another `name`.")
        self.chosen["algorithm"] = learner.name

    def _add_network(self) -> None:
        if not callable(self.network):
            raise InputError(
                f"{brief(self.network)} is not a network. Give a torch.nn.Module, its class, or a "
                "function that makes one."
            )
        name = getattr(self.network, "__name__", type(self.network).__name__)
        self.chosen["policy"] = {
            "kind": "module",
            "hidden": [],
            "activation": "relu",
            "module": name,
        }

    def owners(self, section: str) -> list[str]:
        """The learners that have this section."""
        return [name for name, learner in self.learners.items() if section in learner.sections]


def _shipped_learners() -> dict[str, LearnerClass]:
    values = (value for module in every_module() for value in vars(module).values())
    return dict(sorted({value.name: value for value in values if _is_learner(value)}.items()))


def _is_learner(value: object) -> TypeGuard[LearnerClass]:
    return inspect.isclass(value) and Learner in value.__mro__ and not inspect.isabstract(value)


def _imported(spec: object, what: str) -> object:
    if not isinstance(spec, str):
        return spec
    with UserCode.of(spec, what).loading(what, f"a {what}'s class") as found:
        return found
