"""A robot and a room for Gazebo Harmonic."""
