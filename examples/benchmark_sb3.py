"""sb3-contrib's MaskablePPO, as it comes, as a benchmark learner. Needs the `train` extra.

Usage: knucklebones benchmark benchmark_sb3:learn --tasks classic-3 --out runs/sb3
"""

from sb3_contrib import MaskablePPO

from knucklebones_training import make_vec_env


class Agent:
    def __init__(self, model):
        self.model = model

    def act_batch(self, observations, masks):
        return self.model.predict(observations, action_masks=masks, deterministic=True)[0]


def learn(task):
    # task.gym_env("random") works here too, one game at a time.
    env = task.counted(make_vec_env(256, opponent="random", **task.rules))
    settings = {"n_steps": 16, "batch_size": 512, "n_epochs": 2, "learning_rate": 3e-3}
    model = MaskablePPO("MlpPolicy", env, gamma=1.0, gae_lambda=0.8, seed=task.seed, **settings)
    yield Agent(model)  # it follows the model, so the harness measures it as training goes on
    model.learn(task.budget)  # the opponent's moves count too, so the harness stops this halfway


learn.track = "model-free"
