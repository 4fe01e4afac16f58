"""Labels and every answer about them."""
