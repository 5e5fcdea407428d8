"""One camera's messages, live or recorded, as frames."""
