"""The `camera_calibration` node."""
