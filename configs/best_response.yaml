# Learns to beat one fixed agent. Its score is a lower bound on how far that agent can be exploited.
#   knucklebones train best_response opponents.fixed=AGENT --out DIR
total_steps: 10e6
checkpoint_every: 1e6
threads: 0
precision: bfloat16
policy:
  kind: rows
ppo:
  n_envs: 2048
  batch_size: 2048
  n_steps: 8
  gae_lambda: 0.6
  value_weight: 5
  entropy: 0.03
opponents:
  latest: 0
  snapshots: 0
  fixed: [greedy]
evaluation:
  every: 1e6
  games: 2000
  gap_games: 400
