"""A checked data set, and the preparation of its views."""
