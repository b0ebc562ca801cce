"""RLlib's PPO with its action-masking module, on the Gymnasium view.

Usage: python rllib_ppo.py [SEED]
"""

import os
import sys
from typing import Any

# Read when Ray is imported: listen on loopback alone, and send no usage reports.
os.environ.update(RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_USAGE_STATS_ENABLED="0")

import gymnasium
import numpy as np
import ray
import torch
from gymnasium import spaces
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module import RLModuleSpec
from ray.rllib.examples.rl_modules.classes.action_masking_rlm import ActionMaskingTorchRLModule

import knucklebones_env as kb

SEED = int(sys.argv[1]) if len(sys.argv) > 1 else 0
torch.set_num_threads(1)  # a net this small is no faster on more


def make_env(config: Any) -> gymnasium.Env[Any, Any]:
    """The masking module wants a float mask, beside "observations" in the plural."""
    env = gymnasium.make("knucklebones_env:Knucklebones-v0", opponent="random", illegal="raise")
    mask_space = spaces.Box(0, 1, (int(env.action_space.n),), np.float32)
    space = spaces.Dict(observations=env.observation_space, action_mask=mask_space)
    masks = env.get_wrapper_attr("action_masks")
    return gymnasium.wrappers.TransformObservation(
        env, lambda o: {"observations": o, "action_mask": masks().astype(np.float32)}, space
    )


class Agent:
    def __init__(self, module: Any) -> None:
        self.module = module

    @torch.no_grad()
    def act_batch(self, observations: Any, masks: Any) -> torch.Tensor:
        obs = {
            "observations": torch.tensor(observations),
            "action_mask": torch.tensor(masks).float(),
        }
        return self.module.forward_inference({"obs": obs})["action_dist_inputs"].argmax(-1)


# Even with the dashboard off, Ray's API server asks the clouds' metadata services where it is
# running, and no option stops that. So it is not started. The same goes for the search for a TPU.
ray._private.services.start_api_server = lambda *_, **__: ("", None)
ray.init("local", num_cpus=1, resources={"TPU": 0}, include_dashboard=False)
ray.tune.register_env("knucklebones", make_env)

network = {"fcnet_hiddens": [64, 64], "fcnet_activation": "relu"}
algorithm = (
    PPOConfig()
    .environment("knucklebones")
    .env_runners(num_env_runners=0, num_envs_per_env_runner=64)
    .rl_module(rl_module_spec=RLModuleSpec(ActionMaskingTorchRLModule, model_config=network))
    .training(
        train_batch_size_per_learner=4096,
        minibatch_size=512,
        num_epochs=2,
        lr=3e-3,
        gamma=1.0,
        lambda_=0.8,
        use_kl_loss=False,
    )
    .debugging(seed=SEED)
    .build_algo()
)
for _ in range(50):
    algorithm.train()
agent = Agent(algorithm.get_module())
ray.shutdown()

result = kb.evaluate(agent, against="random", games=4000, seed=SEED, adjust=False)["results"][0]
print("Against random: {score:.3f} (95% interval {low:.3f} to {high:.3f})".format(**result))
if result["low"] <= 0.5:
    raise SystemExit("That is not clearly better than random. Train for longer.")
