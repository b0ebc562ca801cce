"""sb3-contrib's MaskablePPO, as it comes. Needs the `train` extra.

Usage: python maskable_ppo.py [SEED]
"""

import sys

import torch
from sb3_contrib import MaskablePPO

import knucklebones_env as kb
from knucklebones_training import make_vec_env

SEED = int(sys.argv[1]) if len(sys.argv) > 1 else 0
torch.set_num_threads(1)  # a net this small is no faster on more

# gymnasium.make("knucklebones_env:Knucklebones-v0") works here too, one game at a time.
env = make_vec_env(256, opponent="random")
model = MaskablePPO(
    "MlpPolicy",
    env,
    n_steps=16,
    batch_size=512,  # with the default of 64, nearly all the time goes on updates
    n_epochs=2,
    learning_rate=3e-3,
    gamma=1.0,
    gae_lambda=0.8,
    policy_kwargs={"activation_fn": torch.nn.ReLU},
    seed=SEED,
)
model.learn(200_000)

result = kb.evaluate(model, against="random", games=4000, seed=SEED, adjust=False)["results"][0]
print("Against random: {score:.3f} (95% interval {low:.3f} to {high:.3f})".format(**result))
if result["low"] <= 0.5:
    raise SystemExit("That is not clearly better than random. Train for longer.")
