"""Text for a terminal: progress, summaries and tables."""
