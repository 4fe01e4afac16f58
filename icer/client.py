"""The HTTP client."""

import os
from typing import Any, Literal, Self
from uuid import UUID, uuid4

from icer.connection import Connection
from icer.job import Job
from icer.uploads import as_fields, as_form
from icer_core import InputError


class Client:
    """Submits jobs to an ICER service, and finds them again.

    Parameters
    ----------
    url : The service's address. The default is ``ICER_URL``, or else http://localhost:8000.
    key : Your secret, if the service has keys. The default is ``ICER_API_KEY``.
    retry_seconds : How long one request waits out a busy service, a restart or a lost connection.
    """

    def __init__(
        self, url: str | None = None, key: str | None = None, *, retry_seconds: float = 60
    ) -> None:
        url = url or os.environ.get("ICER_URL") or "http://localhost:8000"
        self._connection = Connection(url, key or os.environ.get("ICER_API_KEY"), retry_seconds)

    def __repr__(self) -> str:
        return f"Client({self._connection.url!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close its connections. The jobs go on."""
        self._connection.close()

    def submit(
        self,
        data: Any,
        n_clusters: int | Literal["auto"] | None = None,
        *,
        model_from: Job | str | UUID | None = None,
        mask: Any = None,
        labels: Any = None,
        annotations: Any = None,
        batch: Any = None,
        covariates: Any = None,
        known_labels: Any = None,
        survival_time: Any = None,
        survival_event: Any = None,
        survival_covariates: Any = None,
        name: str | None = None,
        idempotency_key: str | None = None,
        **options: Any,
    ) -> Job:
        """Queue a job, and return without waiting for it.

        Parameters
        ----------
        data : The views, as for ``ICER.fit``: a list or dict of arrays, sparse matrices or data
            frames; AnnData or MuData; a ``Dataset``; or the paths of files, folders or archives.
        n_clusters : The number of clusters, or ``"auto"``.
        model_from : In place of ``n_clusters``, a job whose model is applied, with no training.
        mask : (N, V), 1 where a sample has a view. Without it, an all-NaN row is a missing view.
        labels : True classes, only to score the result: a path if the views are, or else a vector.
        annotations : What else is known about the samples, such as their batch: paths if the views
            are, or else a data frame or a dict.
        batch, covariates, known_labels, survival_time, survival_event, survival_covariates : For
            data in memory, an array in sample order or a series by sample ID, or a data frame for
            several batches or covariates. The time may be two columns, the event's and the last
            follow-up's. For files, name columns of the annotations in ``batch_from`` and so on.
        name : Your own name for the job.
        idempotency_key : Retries within this call never make a second job. Give a key of your own
            to have a later call with the same key and data return this job too.
        options : Training options, such as ``seed`` and ``preset``, and for files and AnnData
            reading options.
        """
        key = idempotency_key or uuid4().hex
        if not (key.isascii() and key.isprintable() and key == key.strip()):
            raise InputError(f"idempotency_key is {key!r:.80}. Write one line of ASCII.")
        given = {
            "n_clusters": n_clusters,
            "name": name,
            "labels": labels,
            "annotations": annotations,
            "batch": batch,
            "covariates": covariates,
            "known_labels": known_labels,
            "survival_time": survival_time,
            "survival_event": survival_event,
            "survival_covariates": survival_covariates,
        }
        if model_from is not None:
            source = model_from if isinstance(model_from, Job) else self.job(model_from)
            return source.apply(data, mask=mask, idempotency_key=key, **given, **options)
        if n_clusters is None:
            raise InputError('Give n_clusters, as a number or "auto", or a job as model_from.')
        with as_form(data, mask, given | options) as (files, fields):
            headers = {"Idempotency-Key": key}
            info = self._connection.json("POST", "/jobs", files, data=fields, headers=headers)
        return Job(self._connection, info)

    def job(self, job_id: str | UUID) -> Job:
        """One of your jobs, as it is now."""
        try:
            address = f"/jobs/{UUID(str(job_id))}"
        except ValueError:
            raise InputError(f"{job_id!r:.80} is not a job's ID. `icer jobs` lists them.") from None
        return Job(self._connection, self._connection.json("GET", address))

    def jobs(
        self,
        status: str | None = None,
        limit: int | None = None,
        *,
        owner: str | None = None,
        kind: str | None = None,
        parent: Job | str | None = None,
    ) -> list[Job]:
        """Your jobs, newest first: all, or those with this status, up to ``limit``.

        Analyses are listed only by their ``kind``, such as ``"ablation"``, or with ``"all"``.
        ``parent`` leaves those that were made from one job. An operator may name another
        ``owner``, or ``"*"`` for all.
        """
        parent_id = parent.id if isinstance(parent, Job) else parent
        filters = {"status": status, "owner": owner, "kind": kind, "parent": parent_id}
        found = self._connection.pages("/jobs", "jobs", as_fields(filters), limit)
        return [Job(self._connection, info) for info in found]

    def usage(self) -> dict[str, Any]:
        """What you run and store, beside the ``limits``. An operator sees all ``owners``."""
        return self._connection.json("GET", "/usage")
