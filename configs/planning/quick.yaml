# A first agent in about two minutes: PPO self-play with the shared row encoder.
total_steps: 6e6
checkpoint_every: 1e6
threads: 0
policy:
  kind: rows
ppo:
  n_envs: 2048
  batch_size: 2048
  n_steps: 8
  gae_lambda: 0.6
  value_weight: 5
  entropy: 0.03
opponents:
  snapshot_every: 1e6
evaluation:
  every: 1e6
  games: 2000
  gap_games: 400
