"""The robot and the room in Gazebo."""
