"""Users' files: calibrations, poses, depth, images and plots."""
