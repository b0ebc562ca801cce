# PPO by self-play under any rules, from observations, masks and rewards alone.
total_steps: 40e6
threads: 0
checkpoint_every: 4e6
policy:
  kind: equivariant
  hidden: [256, 128, 64]
optimizer:
  learning_rate: 3e-3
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
  every: 4e6
  games: 500
  gap_games: 200
