"""The web page. It draws a job's findings with the report's scripts and styles."""
