"""What moves are worth under any rules: by a solved table, or by a learned estimate."""
