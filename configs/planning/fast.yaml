# The quickest way to a strong classic agent: the judge's self-play TD, with a smaller net.
algorithm: piece-td
total_steps: 11e6
checkpoint_every: 2e6
threads: 0
optimizer:
  learning_rate: 5e-3
evaluation:
  every: 2e6
  games: 500
  gap_games: 200
