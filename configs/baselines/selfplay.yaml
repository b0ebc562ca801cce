# The selfplay recipe at the benchmark's budget, with the demo's network.
algorithm: ppo
total_steps: 1_048_576
policy:
  kind: gated
  hidden: [128, 64, 64]
optimizer:
  name: soap
  learning_rate: 0.005
  final_fraction: 0
ppo:
  n_envs: 512
  n_steps: 8
  batch_size: 256
  epochs: 1
  critic_epochs: 1
  gae_lambda: 0.6
  hindsight: true
  return_weight: 0.5
  clip_range: 0.2
  entropy: 0.1
  value_weight: 100
  consistency: 30
  max_grad_norm: 0.5
  shards: 32
opponents:
  latest: 1
  snapshots: 0
