"""Safe control of base and head, and the motions that depth needs. Nothing here imports ROS."""
