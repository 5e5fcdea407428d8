"""Normalising faces, naming them from a gallery, and locating one by its parts."""
