"""Converting between ROS messages and arrays, cameras and faces."""
