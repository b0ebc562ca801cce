# Two networks at two learning rates, with three seeds each: 12 runs.
config: quick
set:
  total_steps: 1e6
  evaluation.every: 250_000
seeds: [0, 1, 2]
grid:
  policy.kind: [mlp, rows]
  optimizer.learning_rate: [1e-3, 3e-3]
