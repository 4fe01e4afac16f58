"""A whole fit, and its file."""
