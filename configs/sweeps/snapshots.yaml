# Does playing against past snapshots lower exploitability? See docs/experiments.md.
set:
  rules.faces: 2
  total_steps: 1e6
  policy.hidden: [128, 64, 64]
  opponents.max_snapshots: 16
  evaluation.every: 1e6
  evaluation.exploitability: true
seeds: [0, 1, 2, 3, 4]
metric: exploitability
grid:
  opponents.snapshots: [0, 1]
