"""The nodes. Each converts its input, calls the core once and publishes."""
