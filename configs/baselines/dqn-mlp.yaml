# Masked double DQN by self-play, with a plain MLP and Adam.
algorithm: dqn
total_steps: 1_048_576
policy:
  kind: mlp
  hidden: [128, 128]
  activation: relu
optimizer:
  name: adam
  learning_rate: 0.005
  final_fraction: 0
dqn:
  n_envs: 256
  batch_size: 512
  memory: 65536
  n_steps: 3
  target_every: 16
  final_explore: 0.1
  explore_fraction: 0.1
