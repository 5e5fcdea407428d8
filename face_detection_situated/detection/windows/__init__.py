"""Classifiers of 20 x 20 grey windows, and the ranked search that runs them."""
