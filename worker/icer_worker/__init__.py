"""Claims jobs and supervises their training. Internal: the public name is ``icer worker``."""
