"""The commands that run no service, and so never import ``app`` or ``worker``."""
