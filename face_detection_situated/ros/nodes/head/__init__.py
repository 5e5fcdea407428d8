"""Commanding a head and sharing it, for `depth_capture` and `face_follower`."""
