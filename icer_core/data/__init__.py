"""A checked data set."""
