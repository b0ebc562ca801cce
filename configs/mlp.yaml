# The plain reference: a flat MLP on the raw observation, with Adam and ordinary PPO settings.
total_steps: 10e6
threads: 0
policy:
  kind: mlp
  hidden: [128, 128]
optimizer:
  name: adam
  learning_rate: 2e-3
ppo:
  batch_size: 1024
  epochs: 2
