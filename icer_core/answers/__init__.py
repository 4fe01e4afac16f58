"""What a fit can be asked."""
