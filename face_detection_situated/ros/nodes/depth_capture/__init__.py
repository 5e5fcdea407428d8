"""The `depth_capture` node and its adapters for base and head."""
