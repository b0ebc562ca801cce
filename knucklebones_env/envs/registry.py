"""Puts the environments in Gymnasium's and PettingZoo's registries, without importing them."""

from __future__ import annotations

import gymnasium
import pettingzoo

# The Gymnasium id, the PettingZoo id, and the rule options that they stand for.
IDS: list[tuple[str, str, dict[str, bool]]] = [
    ("Knucklebones-v0", "knucklebones/knucklebones-v0", {}),
    ("KnucklebonesLines-v0", "knucklebones/lines-v0", {"lines": True}),
    ("KnucklebonesOpenHand-v0", "knucklebones/open_hand-v0", {"open_hand": True}),
    ("KnucklebonesBetting-v0", "knucklebones/betting-v0", {"betting": True}),
]


def register() -> None:
    """Register every id. An id that Gymnasium already has is skipped, in both registries."""
    for gymnasium_id, pettingzoo_id, options in IDS:
        if gymnasium_id in gymnasium.registry:
            continue
        gymnasium.register(
            gymnasium_id,
            entry_point="knucklebones_env.envs.single:KnucklebonesGymEnv",
            vector_entry_point="knucklebones_env.envs.vector:KnucklebonesVectorEnv",
            kwargs=dict(options),
        )
        if hasattr(pettingzoo, "register"):  # from PettingZoo 1.27 on
            entry_point = "knucklebones_env.envs.aec:env"
            pettingzoo.register("aec", pettingzoo_id, entry_point, kwargs=dict(options))
