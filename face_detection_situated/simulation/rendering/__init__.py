"""Rendered rooms, people and boards."""
