# The shipped `selfplay` for lines.
total_steps: 24e6
rules:
  lines: true
evaluation:
  every: 8e6
  against: [greedy]
  gap_games: 20
