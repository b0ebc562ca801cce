# What `make demo` trains: the ppo config, cut short. It ends about a point from perfect play.
total_steps: 8e6
checkpoint_every: 2e6
threads: 0
policy:
  kind: afterstate
  hidden: [128, 64, 32]
optimizer:
  learning_rate: 7e-3
ppo:
  n_steps: 4
  average_rolls: true
  gae_lambda: 0.5
  return_weight: 0.5
  value_weight: 200
  entropy: 0.1
opponents:
  latest: 1
  snapshots: 0
evaluation:
  games: 1000
