"""The parts of a model that answer for samples, whether or not it was fitted to them."""
