"""The autoencoders, their losses and their loop."""
