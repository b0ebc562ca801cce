# The selfplay recipe with a flat network, which knows nothing of rows or faces.
total_steps: 10e6
threads: 0
checkpoint_every: 2e6
policy:
  kind: flat
  hidden: [256, 128, 64]
optimizer:
  learning_rate: 3e-3
ppo:
  n_envs: 512
  n_steps: 8
  batch_size: 512
  gae_lambda: 0.6
  hindsight: true
  return_weight: 0.5
  value_weight: 20
  entropy: 0.05
opponents:
  latest: 1
  snapshots: 0
evaluation:
  every: 2e6
  games: 500
  gap_games: 200
