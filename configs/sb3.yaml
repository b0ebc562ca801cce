# sb3-contrib's own MaskablePPO and MlpPolicy, against snapshots of its past. It fits any rules.
# These are the settings that tools/tune_baselines.py chose.
algorithm: sb3
total_steps: 1e6
checkpoint_every: 250_000
optimizer:
  name: adam
  learning_rate: 5e-3
sb3:
  n_steps: 16
  clip_range: 0.04
opponents:
  snapshot_every: 65_536
evaluation:
  every: 100_000
  games: 2000
  gap_games: 400
