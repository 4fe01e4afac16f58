"""Rows and files. A job's row is the truth; messages and files only follow from it."""
