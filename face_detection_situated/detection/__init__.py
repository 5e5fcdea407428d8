"""Finding the faces in one frame."""
