"""The extrinsics: a camera's mount on the robot."""
