# AlphaZero-style self-play, with 3 simulations a move.
algorithm: alphazero
total_steps: 1_048_576
policy:
  kind: rows
  hidden: [64]
optimizer:
  name: soap
  learning_rate: 0.005
  final_fraction: 0
alphazero:
  n_envs: 512
  n_steps: 4
  simulations: 3
  noise: 0.25
  temperature: 8
  trace: 0.6
  window: 8
  updates: 6
  batch_size: 512
  value_weight: 20
