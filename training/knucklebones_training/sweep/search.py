"""Asks Optuna's tree-structured Parzen estimator (Bergstra et al., 2011) for the next setting.

Optuna's state is built anew from the results each time. So it needs no store of its own, and a
sweep that goes on after a stop knows all that the first one knew.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import optuna

from ..config import keys
from .plan import Plan, Values
from .schema import Range

RANDOM_TRIALS = 8  # finished settings before the model takes over
_MODELLED_TRIES, _RANDOM_TRIES = 5, 2000


def proposals(
    plan: Plan, seed: int, history: Sequence[tuple[Values, float | None]]
) -> Iterator[Values]:
    """Settings worth trying, for the caller to take the first that is new.

    `history` pairs each setting so far with its loss, or with None while it is running. The first
    proposals are the model's, and the rest are random, for when the model repeats itself.
    """
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    space = {
        key: _distribution(plan.own.key_types.get(key), axis) for key, axis in plan.axes.items()
    }
    own_seed = int(np.random.default_rng((seed, len(history))).integers(2**32))
    # The constant liar keeps settings that train at the same time apart.
    sampler = optuna.samplers.TPESampler(
        seed=own_seed, n_startup_trials=RANDOM_TRIALS, constant_liar=True
    )
    study = optuna.create_study(sampler=sampler)
    states = optuna.trial.TrialState
    for values, loss in history:
        # Optuna sees a choice as its place in the list, as a choice may itself be a list.
        params = {
            key: axis.index(values[key]) if isinstance(axis, list) else values[key]
            for key, axis in plan.axes.items()
        }
        state = states.RUNNING if loss is None else states.COMPLETE
        study.add_trial(
            optuna.trial.create_trial(state=state, value=loss, params=params, distributions=space)
        )
    at_random = optuna.create_study(sampler=optuna.samplers.RandomSampler(own_seed))
    for source in [study] * _MODELLED_TRIES + [at_random] * _RANDOM_TRIES:
        params = source.ask(space).params
        yield {key: _value(axis, params[key]) for key, axis in plan.axes.items()}


def _distribution(kind: Any, axis: list[Any] | Range) -> Any:
    kinds = optuna.distributions
    if isinstance(axis, list):
        return kinds.CategoricalDistribution(range(len(axis)))
    if keys.number_type(kind) is int:
        return kinds.IntDistribution(int(axis.low), int(axis.high), log=axis.log)
    return kinds.FloatDistribution(axis.low, axis.high, log=axis.log)


def _value(axis: list[Any] | Range, drawn: Any) -> Any:
    if isinstance(axis, list):
        return axis[drawn]
    if isinstance(drawn, int):
        return drawn
    return min(max(float(f"{drawn:.4g}"), axis.low), axis.high)  # short enough to copy by hand
