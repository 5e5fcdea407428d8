"""Following faces through a video, and noticing inputs that are wrong."""
