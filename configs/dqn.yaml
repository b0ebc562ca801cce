# Masked double DQN by self-play, with a plain MLP on the raw observation. It fits any rules.
algorithm: dqn
total_steps: 3e6
checkpoint_every: 1e6
optimizer:
  learning_rate: 2e-3
evaluation:
  every: 250_000
  games: 2000
  gap_games: 400
