"""An environment's settings as attributes. Assigning to one takes effect, or is refused."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import ClassVar, NoReturn

from ..errors import InputError, brief, suggest
from ..game.options import RULE_OPTIONS, RuleOptions, Rules
from ..game.position import Start
from .common import raises_on_illegal
from .rendering import Renderer


def _refuse_new_rules(name: str) -> NoReturn:
    raise InputError(
        f"{name} cannot change, as the rules fix the spaces and the games in play. "
        "Make a new environment with the rule options that you want."
    )


class Settings:
    """A mixin for every environment: `rules`, `illegal`, `render_mode` and the reset options.

    Each rule option, such as `faces`, is also a read-only attribute. Call `_set_up` first.
    """

    _begun = False
    _RESET_KEYS: ClassVar[tuple[str, ...]] = ("first", "position", "dice")

    def _set_up(self, rule_options: RuleOptions, render_mode: str | None, illegal: str) -> None:
        self._rules = Rules.from_options(rule_options)
        self._renderer = Renderer(render_mode)
        self._strict = raises_on_illegal(illegal)

    def _start(self, options: Mapping[str, object] | None) -> Start | None:
        """Read reset options. An unknown one only warns, since PettingZoo's API test passes one."""
        if not options:
            return None
        start = Start.from_options(options, self.rules)
        for key in options:
            if key not in self._RESET_KEYS:
                hint = suggest(key, self._RESET_KEYS)
                warnings.warn(
                    f"{brief(key)} is no reset option, and is ignored. {hint}", stacklevel=3
                )
        return start

    def _require_reset(self) -> None:
        if not self._begun:
            raise RuntimeError("The environment has not begun. Call reset() first.")

    @property
    def rules(self) -> Rules:
        """The rules in force. They cannot be changed."""
        return self._rules

    @rules.setter
    def rules(self, _: object) -> None:
        _refuse_new_rules("rules")

    @property
    def illegal(self) -> str:
        """What a masked action does: `"forfeit"` the episode, or `"raise"` `ValueError`."""
        return "raise" if self._strict else "forfeit"

    @illegal.setter
    def illegal(self, illegal: str) -> None:
        self._strict = raises_on_illegal(illegal)

    @property
    def render_mode(self) -> str | None:
        return self._renderer.mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        old, self._renderer = self._renderer, Renderer(mode)
        old.close()


def _rule_option(name: str) -> property:
    return property(lambda env: getattr(env.rules, name), lambda *_: _refuse_new_rules(name))


for _name in RULE_OPTIONS:
    setattr(Settings, _name, _rule_option(_name))
