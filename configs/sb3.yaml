# sb3-contrib's own MaskablePPO and MlpPolicy, against snapshots of its past. It fits any rules.
algorithm: sb3
total_steps: 1e6
checkpoint_every: 250_000
optimizer:
  name: adam
  learning_rate: 5e-3
evaluation:
  every: 100_000
