"""Clusterings of the prepared views, and the choice among them."""
