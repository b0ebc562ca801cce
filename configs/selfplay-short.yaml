# What `make demo` trains: the selfplay recipe with a narrower network, cut short.
total_steps: 2e6
policy:
  hidden: [128, 64, 64]
optimizer:
  learning_rate: 5e-3
opponents:
  latest: 1
  snapshots: 0
evaluation:
  every: 1e6
