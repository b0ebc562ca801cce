"""What a training config can say, and how one is found and checked."""
