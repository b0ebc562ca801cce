"""PPO's config keys, its statistics, and how its work is divided among threads."""

from __future__ import annotations

import functools
import itertools
from typing import Annotated

from pydantic import Field

from ...config.schema import Count, Section, Share, Weight

# Logged after each iteration, under the names that Stable-Baselines3 gives them.
STATISTICS = ("policy_gradient_loss", "value_loss", "entropy_loss", "approx_kl", "clip_fraction")


class PpoConfig(Section):
    """The `ppo` section of a config. update.py has the formulas that these keys enter.

    The defaults here are ordinary PPO's, and recipe.py replaces some. A new key's default must be
    what runs did without it, since stored configs that lack the key take its default.
    """

    n_envs: Count = 2048  # games played at once
    n_steps: Count = 16  # of each game, in a rollout
    batch_size: Annotated[int, Field(ge=2, le=2**22)] = 2048  # of a minibatch
    epochs: Annotated[int, Field(ge=1, le=100)] = 1
    critic_epochs: Annotated[int, Field(ge=0, le=100)] = 0  # see `critic_only`
    gae_lambda: Share = 0.7
    average_rolls: bool = False  # bootstrap from the mean of V over the next die's faces
    hindsight: bool = False  # subtract a learned control variate for the next die
    return_weight: Share = 1.0  # of G - Q in the advantage
    clip_range: Annotated[float, Field(gt=0, le=1)] = 0.2
    entropy: Weight = 0.005  # SB3's ent_coef
    value_weight: Weight = 0.5  # SB3's vf_coef
    consistency: Weight = 0.0  # the weight of the auxiliary loss
    max_grad_norm: Annotated[float, Field(gt=0)] = 0.5
    shards: Annotated[int, Field(ge=1, le=256)] = 8  # the most that the kernels cut work into


@functools.cache
def divide(size: int, min_size: int, max_shards: int) -> list[slice]:
    """Cut `size` items into 1 to `max_shards` even shards, of `min_size` or more if it can.

    The cut never depends on the number of threads, so neither do the results.
    """
    count = min(max(1, size // min_size), max_shards)
    edges = [size * k // count for k in range(count + 1)]
    return [slice(*ends) for ends in itertools.pairwise(edges)]
