# Self-play TD on positions after a move, as backgammon programs learn.
algorithm: td
total_steps: 20e6
checkpoint_every: 1e6
precision: bfloat16
policy:
  hidden: [128, 64, 32]
optimizer:
  learning_rate: 6e-3
value:
  n_envs: 2048
evaluation:
  every: 1e6
  games: 2000
  gap_games: 400
