"""From a form to a stored data set."""
