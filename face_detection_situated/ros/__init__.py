"""Everything that knows ROS messages. Only `nodes` needs ROS installed."""
