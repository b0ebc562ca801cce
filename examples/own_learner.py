"""A learner of your own: one-step actor-critic by self-play, with run folders, resume and sweeps.

knucklebones train mlp --learner examples/own_learner.py:ActorCritic --out runs/actor-critic
"""

from typing import ClassVar

import torch

import knucklebones_env as kb
from knucklebones_training import Learner, Section


class Settings(Section):
    n_envs: int = 1024
    entropy: float = 0.01


class ActorCritic(Learner):
    sections: ClassVar = {"actor_critic": Settings}

    def __init__(self, config):
        super().__init__(config)
        self.network = self.make_network()
        self.optimizer = self.make_optimizer(self.network.parameters())
        self.envs = kb.BatchEnv(config.actor_critic.n_envs, **self.rules.options())
        self.seen = self.envs.reset(seed=int(self.round_random().integers(2**62)))

    def advance(self):
        before, count = self.seen, self.envs.num_envs
        logits, values = self.network(self.tensor(before.observations))
        logits = logits.masked_fill(self.tensor(before.masks == 0), -1e9)
        policy = torch.distributions.Categorical(logits=logits)
        actions = policy.sample()
        self.seen = after = self.envs.step(actions.cpu().numpy())

        with torch.no_grad():  # the next value is the next mover's, so its sign may change
            next_values = self.network(self.tensor(after.observations))[1][:, 0]
            signs = self.tensor((2 * (after.players == before.players) - 1) * ~after.terminated)
            targets = self.tensor(after.rewards[range(count), before.players]) + signs * next_values
        td_errors = targets - values[:, 0]
        policy_objective = policy.log_prob(actions) * td_errors.detach()
        entropy_bonus = self.config.actor_critic.entropy * policy.entropy()
        loss = (td_errors.square() - policy_objective - entropy_bonus).mean()
        self.update(loss, count)
        self.steps += count
        return {"value_loss": td_errors.square().mean()}
