# What `make demo` trains: the selfplay recipe with a narrower network, cut short.
total_steps: 5e6
threads: 0
checkpoint_every: 1e6
policy:
  kind: equivariant
  hidden: [128, 64, 64]
optimizer:
  learning_rate: 5e-3
ppo:
  n_envs: 2048
  n_steps: 8
  batch_size: 2048
  gae_lambda: 0.6
  hindsight: true
  return_weight: 0.5
  value_weight: 100
  entropy: 0.1
opponents:
  latest: 1
  snapshots: 0
evaluation:
  every: 2e6
  games: 500
  gap_games: 200
