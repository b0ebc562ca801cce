# Ordinary self-play PPO, with a plain MLP and Adam.
algorithm: ppo
total_steps: 1_048_576
policy:
  kind: mlp
  hidden: [128, 128]
  activation: relu
optimizer:
  name: adam
  learning_rate: 0.012
  final_fraction: 0
ppo:
  n_envs: 512
  n_steps: 16
  batch_size: 1024
  epochs: 2
  critic_epochs: 0
  gae_lambda: 0.7
  hindsight: false
  return_weight: 1
  clip_range: 0.2
  entropy: 0.005
  value_weight: 0.5
  max_grad_norm: 0.5
opponents:
  latest: 1
  snapshots: 0
