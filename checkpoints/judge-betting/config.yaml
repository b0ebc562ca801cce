algorithm: judge
seed: 0
total_steps: 20000000
checkpoint_every: 5000000
start_from: null
device: auto
threads: 1
precision: float32
rules:
  faces: 6
  lines: false
  open_hand: false
  betting: true
  purse:
  - 1
  - 1
  - 1
  - 1
  - 1
  - 1
  - 1
  - 1
  - 1
  - 1
  - 1
  - 1
  - 1
  - 1
  - 1
  - 1
  - 1
  - 1
  stake: 5
  games: 3
policy:
  kind: judge
  hidden:
  - 192
  - 64
  - 64
  - 32
  activation: relu
  module: null
optimizer:
  name: soap
  learning_rate: 0.005
  final_fraction: 0.0
evaluation:
  every: 10000000
  games: 500
  against:
  - random
  - greedy
  gap_games: 100
judge:
  n_envs: 1024
  n_steps: 8
  batch_size: 4096
  epochs: 2
  trace: 0.8
  explore: 0.06
