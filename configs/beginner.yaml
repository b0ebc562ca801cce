# A weak opponent for newcomers: a small MLP, stopped early. It lies between random and greedy.
total_steps: 500_000
threads: 0
policy:
  kind: mlp
  hidden: [32]
optimizer:
  name: adam
ppo:
  n_envs: 512
  batch_size: 1024
  epochs: 2
