"""The room map: the room's static surfaces, and its file."""
