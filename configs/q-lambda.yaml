# Q(lambda) by self-play with a flat network, and no replay or target network. It fits any rules.
algorithm: q-lambda
total_steps: 3e6
optimizer:
  learning_rate: 5e-3
evaluation:
  every: 250_000
