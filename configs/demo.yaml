# The fast config, cut short.
algorithm: judge
total_steps: 4e6
checkpoint_every: 2e6
threads: 0
optimizer:
  learning_rate: 5e-3
evaluation:
  games: 500
  gap_games: 200
