# sb3-contrib's MaskablePPO against its past selves, tuned for the benchmark's budget.
algorithm: sb3
total_steps: 1_048_576
policy:
  kind: mlp
  hidden: [64, 64]
  activation: relu
optimizer:
  name: adam
  learning_rate: 0.005
  final_fraction: 0
sb3:
  n_envs: 512
  n_steps: 16
  batch_size: 1024
  epochs: 2
  gae_lambda: 0.8
  clip_range: 0.04
  entropy: 0.01
  value_weight: 0.5
  max_grad_norm: 0.5
opponents:
  latest: 0
  snapshots: 1
  snapshot_every: 65536
  max_snapshots: 4
  sampling: uniform
