"""Answers as JSON, CSV, npz and the report."""
