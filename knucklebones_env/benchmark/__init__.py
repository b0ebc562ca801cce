"""Compares learning algorithms: the frozen suite, the harness, its folders and statistics."""
