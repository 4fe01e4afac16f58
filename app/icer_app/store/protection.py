"""The stored files that another database may need, and that this one therefore leaves alone."""

from collections.abc import Collection, Iterator
from uuid import UUID

from pydantic import BaseModel
from sqlalchemy import Connection, select

from icer_app.store.blobs import Blobs
from icer_app.store.keys import FOLDERS, dataset_in, id_in, stem_in
from icer_app.store.sources import stems_in_use
from icer_app.store.tables import datasets, jobs


class Protection(BaseModel):
    protected: set[UUID]  # the data sets and jobs that have files but no row
    results: dict[str, UUID | None] = {}  # the stems that no job serves, each with its data set

    def covers(self, key: str) -> bool:
        if stem_in(key) in self.results:
            return True
        return id_in(key) in self.protected or id_in(key) in self.results.values()


def stored_keys(blobs: Blobs) -> Iterator[str]:
    """Those that ICER has named."""
    return (key for folder in FOLDERS for key, _ in blobs.find(folder) if id_in(key))


def protect_unknown(connection: Connection, stored: Collection[str]) -> Protection:
    """For the files that this database cannot account for.

    That includes the result of a job that it lists as running, which a later copy may serve.
    """
    in_use = stems_in_use(connection)
    rows = connection.execute(select(jobs.c.id, jobs.c.dataset_id))
    dataset_of = {job.id: job.dataset_id for job in rows}
    known = {*connection.scalars(select(datasets.c.id)), *dataset_of}
    known |= ids_in([key for key in stored if stem_in(key) in in_use])
    return Protection(
        protected=ids_in(stored) - known,
        results={
            stem: dataset_in(key) or dataset_of.get(id_in(key))
            for key in stored
            if (stem := stem_in(key)) and stem not in in_use
        },
    )


def ids_in(stored: Collection[str]) -> set[UUID]:
    return {found for key in stored if (found := id_in(key))}
