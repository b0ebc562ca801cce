# PPO self-play on the betting variation.
total_steps: 12e6
threads: 0
checkpoint_every: 2e6
precision: bfloat16
rules:
  betting: true
policy:
  kind: rows
ppo:
  n_envs: 2048
  batch_size: 2048
  n_steps: 8
  gae_lambda: 0.7
  value_weight: 5
  entropy: 0.03
opponents:
  latest: 0.9
  snapshots: 0.1
  max_snapshots: 2
  snapshot_every: 1e6
evaluation:
  every: 2e6
  against: [greedy, "expectimax:2"]
  games: 2000
  gap_games: 400
