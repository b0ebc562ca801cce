# PPO by self-play under any rules, from observations, masks and rewards alone.
# The recipe is every config's default: `knucklebones train selfplay --dry-run` prints it in full.
total_steps: 120e6
opponents:
  latest: 1
  snapshots: 0
