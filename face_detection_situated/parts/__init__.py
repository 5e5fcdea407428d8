"""Locating a face by its parts, normalising it, and recognising it (after Robertson, 1994)."""
