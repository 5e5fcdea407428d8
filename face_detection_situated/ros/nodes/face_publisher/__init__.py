"""The `face_publisher` node and its outputs."""
