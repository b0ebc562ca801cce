# Self-play TD under any rules, with no sight of a table. It learns a judge.
#   knucklebones judge --rules lines=true --rules betting=true
algorithm: piece-td
total_steps: 20e6
checkpoint_every: 5e6
threads: 0
policy:
  hidden: [192, 64, 64, 32]
optimizer:
  learning_rate: 5e-3
judge:
  n_envs: 1024
  batch_size: 4096
evaluation:
  every: 10e6
  games: 500
  gap_games: 100
