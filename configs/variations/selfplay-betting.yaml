# The shipped `selfplay` for betting.
total_steps: 16e6
rules:
  betting: true
policy:
  hidden: [128, 64, 64]
evaluation:
  every: 8e6
  against: [greedy]
  gap_games: 20
