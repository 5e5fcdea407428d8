"""The whole robot in Gazebo: `python -m benchmarks.scenario`."""
