"""The paper, with a function for each equation."""
