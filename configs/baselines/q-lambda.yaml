# Q(lambda) in the manner of PQN, with a flat network, tuned for the benchmark's budget.
algorithm: q-lambda
total_steps: 1_048_576
policy:
  kind: flat
  hidden: [128, 64]
optimizer:
  name: soap
  learning_rate: 0.0025
  final_fraction: 0.03
q:
  n_envs: 256
  n_steps: 8
  batch_size: 1024
  trace: 0.2
  temperature: 0.04
