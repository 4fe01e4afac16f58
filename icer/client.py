"""The HTTP client."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self
from uuid import UUID

from icer.arguments import Tags, as_id, as_tags, idempotent, optional_id, without_absent
from icer.connection import Connection
from icer.events import Events
from icer.group import Group
from icer.job import Job
from icer.stored_dataset import StoredDataset
from icer.terminal.printable import printable
from icer.uploads import as_form, as_json, check_no_samples, check_upload, stored_id
from icer_core.errors import InputError, warn_each


class Client:
    """Gives an ICER service data sets, jobs and grids of jobs, and finds them again.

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
        data: Any = None,
        n_clusters: int | Literal["auto"] | None = None,
        *,
        dataset_id: StoredDataset | str | UUID | None = None,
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
        tags: Tags = None,
        idempotency_key: str | None = None,
        **options: Any,
    ) -> Job:
        """Queue a job, and return without waiting for it.

        Parameters
        ----------
        data : The views, as for ``ICER.fit``: a list or dict of arrays, sparse matrices or data
            frames; AnnData or MuData; a ``Dataset``; or the paths of files, folders or archives.
            Or a data set from ``upload``, which is not sent again.
        n_clusters : The number of clusters, or ``"auto"``.
        dataset_id : In place of ``data``, the ID of a stored data set.
        model_from : In place of ``n_clusters``, a job whose model is applied, with no training.
        mask : (N, V), 1 where a sample has a view. Without it, an all-NaN row is a missing view.
        labels : True classes, only to score the result: a path if the views are, or else a vector.
        annotations : What else is known about the samples, such as their batch: paths if the views
            are, or else a data frame or a dict.
        batch, covariates, known_labels, survival_time, survival_event, survival_covariates : For
            data in memory, an array in sample order or a series by sample ID, or a data frame for
            several batches or covariates. The time may be two columns, the event's and the last
            follow-up's. For files, name columns of the annotations in ``batch_from`` and so on.
        name, tags : Your own name for the job, and a text or several by which ``jobs`` finds it.
        idempotency_key : Retries within this call never make a second job. Give a key of your own
            to have a later call with the same key and data return this job too.
        options : Training options, such as ``seed`` and ``preset``, and for files and AnnData
            reading options.
        """
        headers = idempotent(idempotency_key)
        given = {
            "n_clusters": n_clusters,
            "dataset_id": dataset_id,
            "name": name,
            "tags": tags,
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
            return source.apply(
                data, mask=mask, idempotency_key=idempotency_key, **given, **options
            )
        stored_id(data, dataset_id)  # in submit(3, dataset_id=ID), the fault is the 3 as data
        if n_clusters is None:
            raise InputError('Give n_clusters, as a number or "auto", or a job as model_from.')
        with as_form(data, mask, given | options) as (files, fields):
            info = self._connection.json("POST", "/jobs", files, data=fields, headers=headers)
        return Job(self._connection, info)

    def job(self, job_id: str | UUID) -> Job:
        """One of your jobs, as it is now."""
        return Job(self._connection, self._connection.json("GET", f"/jobs/{as_id(job_id, 'job')}"))

    def jobs(
        self,
        status: str | None = None,
        limit: int | None = None,
        *,
        tags: Tags = None,
        group: Group | str | UUID | None = None,
        dataset_id: StoredDataset | str | UUID | None = None,
        owner: str | None = None,
        kind: str | None = None,
        parent: Job | str | None = None,
    ) -> list[Job]:
        """Your jobs, newest first: all, or those with this status, up to ``limit``.

        ``tags`` leaves those that have all of them. ``group``, ``dataset_id`` and ``parent`` leave
        those of one grid, on one data set or made from one job. Analyses are listed only by their
        ``kind``, such as ``"ablation"``, or with ``"all"``. An operator may name another ``owner``,
        or ``"*"`` for all.
        """
        filters = {
            "status": status,
            "tag": as_tags(tags),
            "group": optional_id(group, "group"),
            "dataset_id": optional_id(dataset_id, "data set"),
            "owner": owner,
            "kind": kind,
            "parent": optional_id(parent, "job"),
        }
        found = self._connection.pages("/jobs", "jobs", without_absent(filters), limit)
        return [Job(self._connection, info) for info in found]

    def events(
        self,
        after: str | None = None,
        *,
        group: Group | str | UUID | None = None,
        tags: Tags = None,
        progress: bool = False,
        timeout: float | None = None,
    ) -> Events:
        """Every change in the status of your jobs from this call on, once each and in order.

        The iterator has no end. It makes a lost connection again, and misses nothing.

        Parameters
        ----------
        after : Start from an earlier ``position``, or with ``"oldest"`` from all that is kept.
        group, tags : Only the jobs of this group, or those with all these tags.
        progress : Also give each running job's progress, as events whose ``event`` is "progress".
        timeout : Raise ``TimeoutError`` after so many seconds in all.
        """
        filters = {"group": optional_id(group, "group"), "tag": as_tags(tags)}
        query = without_absent({"after": after, "progress": progress, **filters})
        return Events(self._connection, query, timeout)

    def usage(self) -> dict[str, Any]:
        """What you run and store, beside the ``limits``. An operator sees all ``owners``."""
        return self._connection.json("GET", "/usage")

    # Data sets

    def upload(
        self,
        data: Any,
        *,
        mask: Any = None,
        labels: Any = None,
        annotations: Any = None,
        name: str | None = None,
        **reading: Any,
    ) -> StoredDataset:
        """Store a data set, for any number of jobs, until you delete it.

        The arguments are as in ``submit``, and ``reading`` holds reading options or a ``plan``.
        Without a ``name``, it is named after its views.
        """
        check_upload(data, name, reading)
        given = {"labels": labels, "annotations": annotations, **reading}
        # It is a draft until it has its name, so a copy that a retry leaves behind soon expires.
        with as_form(data, mask, given) as (files, fields):
            draft = self._connection.json("POST", "/datasets?draft=true", files, data=fields)
        name = name or printable(", ".join(view["name"] for view in draft["views"]))[:80]
        info = self._connection.json("PATCH", f"/datasets/{draft['id']}", json={"name": name})
        warn_each(info["warnings"])
        return StoredDataset(self._connection, info)

    def dataset(self, dataset_id: str | UUID) -> StoredDataset:
        """One of your data sets, also one that came with a job."""
        address = f"/datasets/{as_id(dataset_id, 'data set')}"
        return StoredDataset(self._connection, self._connection.json("GET", address))

    def datasets(self, limit: int | None = None) -> list[StoredDataset]:
        """Those that you have uploaded, newest first."""
        found = self._connection.pages("/datasets", "datasets", limit=limit)
        return [StoredDataset(self._connection, info) for info in found]

    # Groups

    def submit_grid(
        self,
        data: StoredDataset | str | UUID | None = None,
        grid: Mapping[str, Iterable[Any]] | None = None,
        *,
        dataset_id: StoredDataset | str | UUID | None = None,
        name: str | None = None,
        tags: Tags = None,
        idempotency_key: str | None = None,
        **options: Any,
    ) -> Group:
        """Queue a job for each combination in the grid, all or none, and return without waiting.

        Parameters
        ----------
        data, dataset_id : A data set from ``upload``, or its ID.
        grid : The values of each training option that varies, as in ``{"seed": range(5)}``.
        name, tags : The group's. Each job has the tags, and the name with its values added.
        idempotency_key : As in ``submit``.
        options : The training options that all the jobs share.
        """
        if isinstance(data, Mapping) and grid is None:
            raise InputError("Give a stored data set and then the grid, or the grid as grid=.")
        if isinstance(data, str | UUID) and dataset_id is None:
            data, dataset_id = None, data
        if not (dataset_id := stored_id(data, dataset_id)):
            raise InputError("A grid runs on a stored data set. Give what upload(data) returns.")
        check_no_samples(options)
        body = {"dataset_id": dataset_id, "grid": _as_grid(grid), "tags": as_tags(tags)}
        content = as_json(without_absent({**body, "name": name, **options}))
        headers = idempotent(idempotency_key) | {"Content-Type": "application/json"}
        info = self._connection.json("POST", "/groups", content=content, headers=headers)
        return Group(self._connection, info)

    def group(self, group_id: str | UUID) -> Group:
        """One of your groups, as it is now."""
        address = f"/groups/{as_id(group_id, 'group')}"
        return Group(self._connection, self._connection.json("GET", address))

    def groups(
        self,
        limit: int | None = None,
        *,
        tags: Tags = None,
        dataset_id: StoredDataset | str | UUID | None = None,
    ) -> list[Group]:
        """Your groups, newest first: all, or those with these tags or on this data set."""
        filters = {"tag": as_tags(tags), "dataset_id": optional_id(dataset_id, "data set")}
        found = self._connection.pages("/groups", "groups", without_absent(filters), limit)
        return [Group(self._connection, info) for info in found]


def _as_grid(grid: Any) -> dict[str, list[Any]]:
    """A range or an array becomes a list. A text would become a list of its characters."""
    if not isinstance(grid, Mapping):
        raise InputError('Give the grid as a dict, as in {"n_clusters": [2, 3], "seed": [0, 1]}.')
    for option, values in grid.items():
        if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
            raise InputError(f"The grid has {values!r:.80} for {option}. Give a list of values.")
    return {str(option): list(values) for option, values in grid.items()}
