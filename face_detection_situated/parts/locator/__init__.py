"""Locating one face by its eyes, nose and mouth (after Robertson, 1994)."""
