algorithm: round-td
seed: 0
total_steps: 8000000
checkpoint_every: 500000
start_from: null
device: auto
threads: 1
precision: float32
rules:
  faces: 6
  lines: false
  open_hand: true
  betting: false
  purse: null
  stake: null
  games: null
policy:
  kind: rounds
  hidden:
  - 128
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
  games: 200
  against:
  - random
  - greedy
  gap_games: 20
rounds:
  n_envs: 256
  move_nodes: 400
  effort: 24000
  hands: 48
  side_lines: 0.5
  batch_size: 768
  updates: 5
  end_updates: 18
  replay: 0.3
  trace: 0.8
  explore: 0.03
