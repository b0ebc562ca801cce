"""PufferLib 3.0's trainer as a learner, for selfplay_runs.py. Like `sb3`, it plays its past selves.

PufferLib pins old libraries, so give it a venv of its own, and install it with --no-deps beside
heavyball 1.7.2, pyro-ppl, rich-argparse, gym and psutil. NO_OCEAN=1 leaves out its games and their
downloads, once its setup.py also sets `c_extension_paths = []`. These runs cannot be resumed.
"""

import ast
import configparser
import contextlib
import tempfile
from pathlib import Path
from typing import ClassVar

import numpy as np
import torch
from gymnasium import spaces

from knucklebones_env.networks.architecture import Architecture
from knucklebones_env.networks.export import Export
from knucklebones_training import Learner, Section
from knucklebones_training.learners.ppo.pool import Pool
from knucklebones_training.learners.sb3.learner import PastSelves

with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):  # it leaves a link here
    import pufferlib
    from pufferlib.models import Default
    from pufferlib.pufferl import PuffeRL


class Settings(Section):
    """Batches and entropy like those of `sb3`. All else is PufferLib's default."""

    n_envs: int = 512
    bptt_horizon: int = 16
    minibatch_size: int = 2048
    ent_coef: float = 0.01


def defaults() -> dict:
    parser, found = configparser.ConfigParser(), {}
    parser.read(Path(pufferlib.__file__).parent / "config/default.ini")
    for key, text in parser["train"].items():
        found[key] = text
        with contextlib.suppress(ValueError, SyntaxError):
            found[key] = ast.literal_eval(text)
    return found


class Seat(pufferlib.PufferEnv):
    """PufferLib has no action masks, so they follow the observation."""

    def __init__(self, games, play):
        self.games, self.play, self.num_agents = games, play, len(games)
        size = games.layout.size + games.rules.actions
        self.single_observation_space = spaces.Box(0, np.inf, (size,), np.float32)
        self.single_action_space = spaces.Discrete(games.rules.actions)
        super().__init__()

    def reset(self, seed=None):
        np.concatenate(self.games.observe(), axis=1, out=self.observations)
        return self.observations, []

    def step(self, actions):
        self.rewards[:], goes_on = self.play(actions.astype(np.int64))
        self.terminals[:] = goes_on == 0
        return self.reset()[0], self.rewards, self.terminals, self.truncations, []


class Masked(Default):
    """PufferLib's default network, with an activation that an export can hold."""

    def __init__(self, seat, width):
        super().__init__(seat, width)
        self.size = seat.games.layout.size
        self.encoder = torch.nn.Sequential(torch.nn.Linear(self.size, width), torch.nn.ReLU())

    def forward_eval(self, observations, state=None):
        logits, values = super().forward_eval(observations[:, : self.size])
        return logits.masked_fill(observations[:, self.size :] == 0, -1e9), values


class Quiet(PuffeRL):
    def print_dashboard(self, clear=False):
        pass

    def save_checkpoint(self):
        pass


class Puffer(Learner):
    sections: ClassVar = {"puffer": Settings, "opponents": PastSelves}
    networks: ClassVar = {"mlp": [128]}

    def __init__(self, config):
        super().__init__(config)
        games, rng = self.make_games(config.puffer.n_envs), self.round_random()
        seat = Seat(games, lambda actions: self._pool.play(games, games.all_indices, actions, rng))
        self.network = Masked(seat, *config.policy.hidden)
        self._pool = Pool(config.opponents, self.rules, len(games), self.export)
        self._pool.add_snapshot()
        self._pool.begin(games, games.all_indices, rng)
        self._rollout_size = len(games) * config.puffer.bptt_horizon
        settings = defaults() | config.puffer.model_dump() | {"device": "cpu", "use_rnn": False}
        settings["total_timesteps"] = max(config.total_steps, self._rollout_size)
        self._trainer = Quiet(settings, seat, self.network)
        self._trainer.utilization.stop()

    def advance(self):
        if self.steps and self.steps % self.config.opponents.snapshot_every < self._rollout_size:
            self._pool.add_snapshot()
        self._trainer.evaluate()
        self._trainer.train()
        self.steps += self._rollout_size
        self.replies += self._pool.end_iteration()
        return {}

    def export(self):
        layers = {"hidden.0": self.network.encoder[0], "logits": self.network.decoder}
        weights = {
            f"{name}.{part}": values.detach().numpy().T.copy()
            for name, layer in layers.items()
            for part, values in layer.named_parameters()
        }
        return Export(self.rules, Architecture("mlp", tuple(self.config.policy.hidden)), weights)
