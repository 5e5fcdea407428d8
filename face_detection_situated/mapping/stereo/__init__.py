"""Depth from a plain camera's motion."""
