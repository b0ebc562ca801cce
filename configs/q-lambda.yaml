# Q(lambda) by self-play with a flat network, and no replay or target network. It fits any rules.
# These are the settings that tools/tune_baselines.py chose.
algorithm: q-lambda
total_steps: 3e6
checkpoint_every: 1e6
optimizer:
  learning_rate: 2.5e-3
  final_fraction: 0.03
q:
  n_envs: 256
  n_steps: 8
  trace: 0.2
  temperature: 0.04
evaluation:
  every: 250_000
  games: 2000
  gap_games: 400
