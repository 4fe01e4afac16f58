"""The web page and the report. Both draw a job's findings with the scripts in ``static``."""

from pathlib import Path

STATIC = Path(__file__).parent / "static"
