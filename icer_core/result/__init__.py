"""Labels and every answer about them, whether they live in memory, in a folder or behind HTTP."""
