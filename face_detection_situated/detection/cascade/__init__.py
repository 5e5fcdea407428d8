"""The default model: a cascade of proposal, refinement and output networks."""
