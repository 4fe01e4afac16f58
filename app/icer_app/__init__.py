"""The gateway and the store. Internal: the public names are the routes and the settings."""
