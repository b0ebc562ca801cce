# The quickest way to a strong classic agent: the judge's self-play TD, smaller and shorter.
algorithm: judge
total_steps: 8e6
checkpoint_every: 2e6
threads: 0
optimizer:
  learning_rate: 5e-3
evaluation:
  games: 500
  gap_games: 200
