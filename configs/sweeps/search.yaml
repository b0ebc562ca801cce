# Optuna looks for the lowest regret in 20 settings, with two seeds each: 40 runs.
config: quick
set:
  total_steps: 1e6
seeds: [0, 1]
metric: regret
search:
  trials: 20
  space:
    optimizer.learning_rate: {low: 3e-4, high: 1e-2, log: true}
    ppo.gae_lambda: {low: 0.3, high: 0.95}
    ppo.epochs: {low: 1, high: 3}
    policy.hidden: [[32], [64]]
