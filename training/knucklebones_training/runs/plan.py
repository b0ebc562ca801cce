"""Says what a run is about to do."""

from __future__ import annotations

from knucklebones_env.errors import InputError
from knucklebones_env.machine import cores

from ..config.schema import Config
from ..learners.base import Learner, torch_threads
from ..learners.ppo.pool import OpponentsConfig


def plan_text(learner: Learner) -> str:
    """The lines that `train` prints first: learner, network, track, opponents and device."""
    config, policy = learner.config, learner.config.policy
    threads = (config.threads or cores()) if learner.spreads else torch_threads(config.threads)
    network = f"{policy.kind} {policy.hidden}" if policy.hidden else f"your own {policy.module}"
    start = f", starting from {config.start_from}" if config.start_from else ""
    lines = {
        "Learner": f"{config.algorithm}, for {config.total_steps:,} steps of '{learner.rules}'",
        "Network": f"{network}, in {'bfloat16' if learner.half else 'float32'}{start}",
        "Track": _track(config),
        "Opponents": _opponents(learner),
        "Device": f"{learner.device}, with {threads} thread{'s' * (threads > 1)}",
    }
    return "\n".join(f"{name + ':':<11}{text}" for name, text in lines.items())


def _track(config: Config) -> str:
    try:
        track = config.track
    except InputError:  # a resume does not need the export that the run started from
        return "not known, since start_from can no longer be read"
    if track == "planning":
        return "planning, so it may use the rules or a trained agent's play"
    return track or "none, since it learns from the answer key"


def _opponents(learner: Learner) -> str:
    if isinstance(pool := getattr(learner.config, "opponents", None), OpponentsConfig):
        return ", ".join(f"{name} ({share:.0%})" for name, share in pool.shares().items())
    ours = type(learner).__module__.startswith("knucklebones_training.")
    return "itself" if ours else "those that its own code plays"
