# TD learning with the piece net, which computes with the rules.
algorithm: piece-td
total_steps: 1_048_576
policy:
  kind: judge
  hidden: [128, 64, 32]
optimizer:
  name: soap
  learning_rate: 0.012
  final_fraction: 0
judge:
  n_envs: 512
  n_steps: 8
  batch_size: 1024
  epochs: 2
  trace: 0.8
  explore: 0.06
