"""What the client raises."""

from collections.abc import Iterable
from typing import Any

from icer_core.errors import IcerError

POSITION_LOST = 410  # the status of a stream of events that cannot resume where it is asked to


class ServiceError(IcerError):
    """The service refused a request, and the message is its explanation.

    ``status`` is the HTTP status, or None if no answer came. ``suggestions`` are as in
    ``InputError``: the reading options that may settle it.
    """

    def __init__(
        self, detail: str, status: int | None = None, suggestions: Iterable[dict[str, Any]] = ()
    ) -> None:
        super().__init__(detail)
        self.status, self.suggestions = status, list(suggestions)


class JobError(IcerError):
    """``job``, an ``icer.Job``, has failed or was cancelled."""

    def __init__(self, job: Any) -> None:
        outcome = f"failed. {job.info['error']}" if job.status == "failed" else "was cancelled."
        super().__init__(f"Job {job.id} {outcome}")
        self.job = job
