"""Moving a robot through the views that depth needs. Nothing here imports ROS."""
