# Does playing against past snapshots lower exploitability? See docs/experiments.md.
set:
  rules.faces: 2
  total_steps: 3e5
  opponents.max_snapshots: 16
  evaluation.every: 3e5
  evaluation.exploitability: true
seeds: [0, 1, 2, 3, 4]
metric: exploitability
grid:
  opponents.snapshots: [0, 1]
