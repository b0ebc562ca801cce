# The plain reference: a flat MLP on the raw observation, with Adam and ordinary PPO settings.
total_steps: 10e6
checkpoint_every: 1e6
threads: 0
policy:
  kind: mlp
  hidden: [128, 128]
optimizer:
  name: adam
  learning_rate: 2e-3
ppo:
  n_envs: 2048
  n_steps: 16
  batch_size: 1024
  epochs: 2
opponents:
  snapshot_every: 1e6
evaluation:
  every: 1e6
  games: 2000
  gap_games: 400
