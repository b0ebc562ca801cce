# Self-play TD for open hand, on a search of the round, with no sight of a table. It learns a judge.
#   knucklebones judge --rules open_hand=true --rules lines=true
algorithm: round-td
total_steps: 8e6
checkpoint_every: 5e5
threads: 0
rules:
  open_hand: true
optimizer:
  learning_rate: 5e-3
evaluation:
  every: 10e6
  games: 200
  gap_games: 20
