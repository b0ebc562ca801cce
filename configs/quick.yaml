# A first agent in about two minutes: PPO self-play with the shared row encoder.
total_steps: 6e6
threads: 0
policy:
  kind: rows
ppo:
  n_steps: 8
  gae_lambda: 0.6
  value_weight: 5
  entropy: 0.03
