# Self-play TD under any rules, with no sight of a table. Every learned judge comes from this.
#   knucklebones judge --rules lines=true --rules betting=true
algorithm: judge
total_steps: 60e6
checkpoint_every: 5e6
threads: 0
optimizer:
  learning_rate: 5e-3
evaluation:
  every: 20e6
  games: 1000
  gap_games: 200
