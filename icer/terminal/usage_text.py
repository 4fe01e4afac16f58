"""What ``icer usage`` prints."""

from collections.abc import Mapping
from typing import Any

from icer.terminal.printable import aligned

_COUNTS = ("queued", "running", "jobs", "datasets", "stored_bytes")


def usage_text(usage: Mapping[str, Any]) -> str:
    rows = [[own["owner"], *(f"{own[key]:,}" for key in _COUNTS)] for own in usage["owners"]]
    keys = ("max_queued_jobs", "max_running_jobs", "", "", "max_stored_bytes")
    limits = ["none" if (n := usage["limits"].get(key)) is None else f"{n:,}" for key in keys]
    header = ["owner", "queued", "running", "jobs", "data sets", "stored bytes"]
    return "\n".join(aligned([header, *rows, ["limit for each", *limits]]))
