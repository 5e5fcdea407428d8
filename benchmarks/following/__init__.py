"""What the follower achieves: `python -m benchmarks.following`."""
