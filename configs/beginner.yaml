# A weak opponent for newcomers: a small MLP, stopped early. It lies between random and greedy.
total_steps: 500_000
checkpoint_every: 1e6
threads: 0
policy:
  kind: mlp
  hidden: [32]
optimizer:
  name: adam
ppo:
  n_steps: 16
  n_envs: 512
  batch_size: 1024
  epochs: 2
opponents:
  snapshot_every: 1e6
evaluation:
  every: 1e6
  games: 2000
  gap_games: 400
