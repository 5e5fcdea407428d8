"""The `face_follower` node and its inputs."""
