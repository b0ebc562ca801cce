"""PPO's config keys, its statistics, and how its work is divided among threads."""

from __future__ import annotations

import functools
import itertools
from typing import Annotated

from pydantic import Field

from ...config.schema import Count, Section, Share, Weight

STATISTICS = ("policy_gradient_loss", "value_loss", "entropy_loss", "approx_kl", "clip_fraction")


class PpoConfig(Section):
    """The defaults here are ordinary PPO's, and recipe.py replaces some.

    A new key's default must be what runs did without it, since stored configs that lack it take it.
    """

    n_envs: Count = 2048
    n_steps: Count = 16
    batch_size: Annotated[int, Field(ge=2, le=2**22)] = 2048
    epochs: Annotated[int, Field(ge=1, le=100)] = 1
    critic_epochs: Annotated[int, Field(ge=0, le=100)] = 0
    gae_lambda: Share = 0.7
    average_rolls: bool = False
    hindsight: bool = False
    return_weight: Share = 1.0
    clip_range: Annotated[float, Field(gt=0, le=1)] = 0.2
    entropy: Weight = 0.005
    value_weight: Weight = 0.5
    consistency: Weight = 0.0
    max_grad_norm: Annotated[float, Field(gt=0)] = 0.5
    shards: Annotated[int, Field(ge=1, le=256)] = 8


@functools.cache
def divide(size: int, least: int, most: int) -> list[slice]:
    """At most `most` even shards of at least `least`. They never depend on the threads."""
    count = min(max(1, size // least), most)
    edges = [size * k // count for k in range(count + 1)]
    return [slice(*ends) for ends in itertools.pairwise(edges)]
