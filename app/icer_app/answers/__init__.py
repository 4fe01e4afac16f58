"""A job's model, asked about samples."""
