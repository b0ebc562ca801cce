# The shipped `selfplay` for open hand.
total_steps: 16e6
rules:
  open_hand: true
policy:
  hidden: [128, 64, 64]
evaluation:
  every: 8e6
  against: [greedy]
  gap_games: 20
