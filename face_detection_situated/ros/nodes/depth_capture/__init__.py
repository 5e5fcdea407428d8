"""The `depth_capture` node and its adapter for the base."""
