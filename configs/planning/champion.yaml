# The champion's value net, fitted to the exact table. Run `knucklebones solve` first.
algorithm: fit
total_steps: 60e6
checkpoint_every: 5e6
precision: bfloat16
policy:
  hidden: [256, 64, 64, 32]
optimizer:
  learning_rate: 4e-3
value:
  n_envs: 4096
evaluation:
  every: 5e6
  games: 2000
  gap_games: 400
