# AlphaZero-style self-play with the batched tree search and the row encoder. It fits any rules.
algorithm: alphazero
total_steps: 1e6
checkpoint_every: 100_000
threads: 0
optimizer:
  learning_rate: 5e-3
evaluation:
  every: 100_000
  games: 2000
  gap_games: 400
