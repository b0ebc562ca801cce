algorithm: ppo
seed: 0
total_steps: 40000000
checkpoint_every: 4000000
start_from: null
device: auto
threads: 1
precision: float32
rules:
  faces: 6
  lines: false
  open_hand: false
  betting: false
  purse: null
  stake: null
  games: null
policy:
  kind: equivariant
  hidden:
  - 256
  - 128
  - 64
  activation: relu
  module: null
optimizer:
  name: soap
  learning_rate: 0.003
  final_fraction: 0.0
evaluation:
  every: 4000000
  games: 500
  against:
  - random
  - greedy
  gap_games: 200
ppo:
  n_envs: 2048
  n_steps: 8
  batch_size: 2048
  epochs: 1
  gae_lambda: 0.6
  average_rolls: false
  hindsight: true
  return_weight: 0.5
  clip_range: 0.2
  entropy: 0.1
  value_weight: 100.0
  max_grad_norm: 0.5
opponents:
  latest: 1.0
  snapshots: 0.0
  fixed: []
  fixed_weight: 1.0
  snapshot_every: 1000000
  max_snapshots: 4
  sampling: uniform
value:
  n_envs: 4096
  updates: 8
  explore: 0.1
