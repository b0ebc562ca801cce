# The strongest PPO agent for the classic game. It scores each row by the position after the move,
# and its critic averages over the next roll, which takes the dice out of the advantages.
total_steps: 20e6
threads: 0
checkpoint_every: 1e6
precision: bfloat16
policy:
  kind: afterstate
  hidden: [128, 64, 32]
optimizer:
  learning_rate: 5e-3
ppo:
  n_envs: 2048
  batch_size: 2048
  n_steps: 4
  average_rolls: true
  gae_lambda: 0.5
  return_weight: 0.5
  value_weight: 200
  entropy: 0.1
opponents:
  latest: 1
  snapshots: 0
evaluation:
  every: 1e6
  games: 2000
  gap_games: 400
