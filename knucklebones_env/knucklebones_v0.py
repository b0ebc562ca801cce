"""The AEC environment under the versioned name that PettingZoo users expect."""

from .envs.aec import env, raw_env

__all__ = ["env", "raw_env"]
