"""The jobs of one grid of options, and their results as one table."""

import time
from collections.abc import Callable, Collection
from typing import Any, Self

import pandas as pd

from icer.connection import Connection
from icer.errors import POSITION_LOST, ServiceError
from icer.events import Events
from icer.job import Job
from icer.terminal.progress import showing_progress
from icer_core.errors import warn_each
from icer_core.reports.jobs import UNFINISHED, GroupTable, Progress, group_table_rows

_POLL_SECONDS = 1.0


class Group:
    """Comes from ``Client.submit_grid``, ``Client.group`` or ``Client.groups``.

    ``info`` is the group as the service last described it; ``refresh`` and ``wait`` renew it.
    """

    def __init__(self, connection: Connection, info: dict[str, Any]) -> None:
        self._connection, self._address = connection, f"/groups/{info['id']}"
        self.info = info

    def __repr__(self) -> str:
        counts = ", ".join(f"{n} {status}" for status, n in self.counts.items() if n)
        return f"<Group {self.id} {counts}>"

    @property
    def id(self) -> str:
        return self.info["id"]

    @property
    def counts(self) -> dict[str, int]:
        """How many of its jobs have each status."""
        return self.info["counts"]

    def refresh(self) -> Self:
        self.info = self._connection.json("GET", self._address)
        return self

    def jobs(self) -> list[Job]:
        """As they are now, in the order of the grid."""
        whose = {"owner": self.info["owner"]} if self.info["owner"] else {}  # for an operator
        found = self._connection.pages("/jobs", "jobs", {"group": self.id, **whose})
        places = {job_id: place for place, job_id in enumerate(self.info["jobs"])}
        found.sort(key=lambda info: places[info["id"]])
        return [Job(self._connection, info) for info in found]

    def wait(self, timeout: float | None = None, *, progress: bool = True) -> Self:
        """Follow all its jobs on one stream, with the progress on stderr, until they have ended.

        A job that fails or is cancelled gives a warning, and the others' results stand. Raises
        ``TimeoutError`` after ``timeout`` seconds, in which case the jobs go on.
        """
        deadline = None if timeout is None else time.monotonic() + timeout
        with showing_progress(progress and not self.info["finished"]) as show:
            while not self.info["finished"]:
                try:
                    self._follow(deadline, progress, show)
                except TimeoutError:
                    if not self.refresh().info["finished"]:
                        raise TimeoutError(
                            f"Group {self.id} still has unfinished jobs after {timeout:g} s."
                        ) from None
                except ServiceError as error:
                    if error.status != POSITION_LOST:  # as after a restore, so start anew
                        raise
                self.refresh()
        if shortfall := self.shortfall():
            warn_each([shortfall])
        return self

    def shortfall(self) -> str | None:
        """In words, how many of its jobs have failed or were cancelled, if any."""
        parts = [f"{n} {end}" for end in ("failed", "cancelled") if (n := self.counts[end])]
        if not parts:
            return None
        n_jobs = sum(self.counts.values())
        return f"Not all {n_jobs} jobs have a result: {', '.join(parts)}. The table says which."

    def cancel(self) -> Self:
        """Stop the jobs that have not ended. The others keep their results."""
        self.info = self._connection.json("POST", f"{self._address}/cancel")
        return self

    def delete(self) -> None:
        """Stop its jobs if need be, and erase them. The data set stays."""
        self._connection.request("DELETE", self._address)

    def results(self) -> GroupTable:
        """What ``table`` and ``agreement`` hold, as plain dicts and lists."""
        return self._connection.json("GET", f"{self._address}/table")

    def table(self) -> pd.DataFrame:
        """A row for each job, by its ID: options, status, K, stability, shares, scores, agreement.

        A job that has not succeeded has NaN for each number.
        """
        results = self.results()
        headings, *rows = group_table_rows(results)
        table = pd.DataFrame(rows, columns=headings).set_index("job_id")
        numbers = table.columns.difference(["name", *results["axes"], "status", "error"])
        # A column that holds only None is one of numbers too, and can be sorted and averaged.
        return table.assign(**{name: pd.to_numeric(table[name]) for name in numbers})

    def agreement(self) -> pd.DataFrame:
        """The adjusted Rand index between the labels of every two jobs, by their IDs."""
        results = self.results()
        ids = pd.Index([row["job_id"] for row in results["rows"]], name="job_id")
        return pd.DataFrame(results["agreement"], ids, ids, dtype=float)

    def _follow(
        self, deadline: float | None, with_progress: bool, show: Callable[[Progress], None]
    ) -> None:
        """The jobs are listed only once the stream is open, so that no end falls between."""
        timeout = None if deadline is None else deadline - time.monotonic()
        query = {"group": self.id, "progress": with_progress}
        with Events(self._connection, query, timeout) as events:
            jobs = self._connection.pages("/jobs", "jobs", {"group": self.id})
            if not jobs:  # they are another owner's, and so not on an operator's stream
                self._pause(timeout, show)
                return
            unfinished = [job for job in jobs if job["status"] in UNFINISHED]
            warn_each(dict.fromkeys(x for job in unfinished for x in job["warnings"]), depth=1)
            fractions = {job["id"]: job["progress"]["fraction"] for job in unfinished}
            show(_progress(fractions.values(), len(jobs)))
            while fractions:
                event = next(events)
                if event["job_id"] not in fractions:
                    continue
                if event["event"] == "progress":
                    fractions[event["job_id"]] = event["progress"]["fraction"]
                elif event["status"] not in UNFINISHED:
                    del fractions[event["job_id"]]
                show(_progress(fractions.values(), len(jobs)))

    def _pause(self, timeout: float | None, show: Callable[[Progress], None]) -> None:
        n_unfinished = sum(self.counts[status] for status in UNFINISHED)
        show(_progress([0.0] * n_unfinished, len(self.info["jobs"])))
        if timeout is not None and timeout <= 0:
            raise TimeoutError
        time.sleep(min(_POLL_SECONDS, timeout or _POLL_SECONDS))


def _progress(unfinished: Collection[float], n_jobs: int) -> Progress:
    """Of a whole group, from the fraction that is done of each ``unfinished`` job."""
    n_ended = n_jobs - len(unfinished)
    return {
        "stage": f"{n_ended} of {n_jobs} jobs have ended",
        "fraction": (n_ended + sum(unfinished)) / max(n_jobs, 1),
        "epoch": 0,
        "epochs": 0,
        "imbalance": None,
        "eta_seconds": None,
    }
