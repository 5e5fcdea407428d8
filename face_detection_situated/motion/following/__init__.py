"""A head that looks for people and follows them."""
