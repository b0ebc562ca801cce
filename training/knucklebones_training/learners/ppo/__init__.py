"""PPO by self-play: its update, its rollouts and its pool of opponents."""

from .learner import Ppo

__all__ = ["Ppo"]
