algorithm: ppo
seed: 0
total_steps: 120000000
checkpoint_every: 12000000
start_from: null
device: auto
threads: 0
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
  kind: gated
  hidden:
  - 256
  - 128
  - 64
  activation: relu
  module: null
optimizer:
  name: soap
  learning_rate: 0.004
  final_fraction: 0.0
evaluation:
  every: 12000000
  games: 500
  against:
  - random
  - greedy
  gap_games: 200
  exploitability: false
ppo:
  n_envs: 8192
  n_steps: 8
  batch_size: 4096
  epochs: 1
  critic_epochs: 1
  gae_lambda: 0.6
  average_rolls: false
  hindsight: true
  return_weight: 0.5
  clip_range: 0.2
  entropy: 0.1
  value_weight: 100.0
  consistency: 30.0
  max_grad_norm: 0.5
  shards: 32
opponents:
  latest: 1.0
  snapshots: 0.0
  fixed: []
  fixed_weight: 1.0
  snapshot_every: 1000000
  max_snapshots: 4
  sampling: uniform
