"""Asks Optuna's tree-structured Parzen estimator (TPE; Bergstra et al., 2011) for a setting.

The study is rebuilt from the results for each proposal. So it needs no storage of its own, and a
resumed search knows all that it knew before it stopped.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import optuna

from ..config import keys
from .plan import Axis, Plan, Values

STARTUP_TRIALS = 8  # settings are random until this many have finished
_TPE_TRIES, _RANDOM_TRIES = 5, 2000


def proposals(
    plan: Plan, seed: int, history: Sequence[tuple[Values, float | None]]
) -> Iterator[Values]:
    """Candidate settings, of which the caller takes the first that it has not tried.

    `history` pairs each setting so far with its objective (lower is better), or with None while it
    is running. The first few candidates are TPE's. The rest are random, in case TPE repeats itself.
    """
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    space = {
        key: _distribution(plan.own.key_types.get(key), axis) for key, axis in plan.axes.items()
    }
    sampler_seed = int(np.random.default_rng((seed, len(history))).integers(2**32))
    # The constant liar keeps settings that train at the same time apart.
    sampler = optuna.samplers.TPESampler(
        seed=sampler_seed, n_startup_trials=STARTUP_TRIALS, constant_liar=True
    )
    study = optuna.create_study(sampler=sampler)
    states = optuna.trial.TrialState
    for values, objective in history:
        # Optuna sees a choice as its place in the list, as a choice may itself be a list.
        params = {
            key: axis.index(values[key]) if isinstance(axis, list) else values[key]
            for key, axis in plan.axes.items()
        }
        state = states.RUNNING if objective is None else states.COMPLETE
        study.add_trial(
            optuna.trial.create_trial(
                state=state, value=objective, params=params, distributions=space
            )
        )
    random_study = optuna.create_study(sampler=optuna.samplers.RandomSampler(sampler_seed))
    for source in [study] * _TPE_TRIES + [random_study] * _RANDOM_TRIES:
        params = source.ask(space).params
        yield {key: _value(axis, params[key]) for key, axis in plan.axes.items()}


def _distribution(annotation: object, axis: Axis) -> optuna.distributions.BaseDistribution:
    distributions = optuna.distributions
    if isinstance(axis, list):
        return distributions.CategoricalDistribution(range(len(axis)))
    if keys.number_type(annotation) is int:
        return distributions.IntDistribution(int(axis.low), int(axis.high), log=axis.log)
    return distributions.FloatDistribution(axis.low, axis.high, log=axis.log)


def _value(axis: Axis, sampled: float) -> object:
    """The config value for one of Optuna's parameters. A float keeps four significant digits."""
    if isinstance(axis, list):
        return axis[int(sampled)]
    if isinstance(sampled, int):
        return sampled
    return min(max(float(f"{sampled:.4g}"), axis.low), axis.high)  # short enough to copy by hand
