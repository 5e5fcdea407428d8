"""The room's static depth: measuring it from a plain camera's motion, and keeping it as a map."""
