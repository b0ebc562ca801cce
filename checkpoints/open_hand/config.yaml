algorithm: ppo
seed: 0
total_steps: 12000000
checkpoint_every: 2000000
device: auto
threads: 1
precision: bfloat16
rules:
  faces: 6
  lines: false
  open_hand: true
  betting: false
  purse: null
  stake: null
  games: null
policy:
  kind: rows
  hidden:
  - 64
optimizer:
  name: soap
  learning_rate: 0.003
  final_fraction: 0.0
ppo:
  n_envs: 2048
  n_steps: 8
  batch_size: 2048
  epochs: 1
  gae_lambda: 0.7
  average_rolls: false
  return_weight: 1.0
  clip_range: 0.2
  entropy: 0.03
  value_weight: 5.0
  max_grad_norm: 0.5
opponents:
  latest: 0.9
  snapshots: 0.1
  fixed: []
  fixed_weight: 1.0
  snapshot_every: 1000000
  max_snapshots: 2
  sampling: uniform
value:
  n_envs: 4096
  updates: 8
  explore: 0.1
evaluation:
  every: 2000000
  games: 2000
  against:
  - greedy
  - expectimax:2
