"""Binding a folder or a bucket to its database, so that no other database sweeps its files.

The database's ``installation`` row and the storage's marker file hold the same ID and token. The ID
names the installation. The token changes with each new data set, job or result, so a copy of the
database that lacks one has an outdated token. Whenever the two are bound anew, the files that the
database does not know are listed in the marker as protected, and it never removes them unasked.

The marker is written before the token commits, so a crash leaves the same ID and another token.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from uuid import UUID, uuid4

from pydantic import ValidationError
from sqlalchemy import Connection, delete, insert, select, text
from sqlalchemy.exc import DBAPIError

from icer_app.settings import SetupError
from icer_app.store import schema
from icer_app.store.blobs import Blobs
from icer_app.store.database import Database, advisory_lock
from icer_app.store.errors import StorageError
from icer_app.store.keys import MARKER
from icer_app.store.protection import Protection, ids_in, protect_unknown, stored_keys
from icer_app.store.tables import datasets, installation, jobs

log = logging.getLogger("icer.store")

_FOREIGN = "belongs to another database than"
_UNKNOWN = "holds files, and none of them is known to"
_MISSING = "holds none of the files of"
# Unlike the rows, the counter remembers the data sets that were deleted.
_EVER_HAD_DATA = {
    "sqlite": text("SELECT 1 FROM sqlite_sequence WHERE name = 'datasets'"),
    "postgresql": text("SELECT is_called FROM datasets_seq_seq"),
}


class Marker(Protection):
    id: UUID
    token: UUID


def check_new_database(database: Database, blobs: Blobs) -> None:
    """Refuse a database with no tables beside a used storage, before a migration touches it."""
    marker = _read_marker(blobs)
    if (marker or any(stored_keys(blobs))) and schema.is_blank(database):
        raise _mismatch(_FOREIGN if marker else _UNKNOWN, database, blobs)


def bind(database: Database, blobs: Blobs, *, worker: bool = False) -> bool:
    """Bind the two if they are not bound yet, or raise ``SetupError`` if they do not match.

    Returns whether jobs may be claimed. A worker binds only a database that was never bound, and
    only on finding its files. It leaves the other cases to a gateway.
    """
    if bound_marker(database, blobs):
        return True
    files = list(stored_keys(blobs))  # this may take long, so it comes before the lock
    stored = ids_in(files)
    with _tolerating_write_errors(), _locked(database) as connection:
        if _matching_marker(database, blobs):
            return True  # another process came first
        own_id, token = connection.execute(select(installation)).first() or (uuid4(), None)
        known, needed = _recorded_ids(connection)
        marker, found, never_bound = _read_marker(blobs), stored & known, token is None

        if marker and marker.id != own_id:
            if never_bound and found - marker.protected:
                own_id = marker.id  # it shares rows with the owner, so it is an earlier copy
            elif not (never_bound and 2 * len(found) > len(stored)):
                # Of two databases that were never bound, the one with most of the files has them.
                raise _mismatch(_FOREIGN, database, blobs)
        elif not found and (needed or (worker and token and not marker)):
            raise _mismatch(_MISSING, database, blobs)
        elif not found and stored and not marker:
            # They may be orphans of a database whose jobs were all deleted before the upgrade.
            ever_had_data = connection.scalar(_EVER_HAD_DATA[connection.dialect.name])
            if not (never_bound and ever_had_data):
                raise _mismatch(_UNKNOWN, database, blobs)

        if worker and not (never_bound and found):
            return never_bound
        _write(connection, blobs, own_id, unknown := protect_unknown(connection, files))
        if unknown.protected or unknown.results:
            log.warning(
                "The storage has files of %d data set(s) or job(s), and %d result(s), that the "
                "database does not know. They are kept. To have them removed, run "
                "`icer adopt --sweep`",
                len(unknown.protected),
                len(unknown.results),
            )
    return bound_marker(database, blobs) is not None


def bound_marker(database: Database, blobs: Blobs) -> Marker | None:
    """The storage's marker, if it agrees with the database. This writes nothing."""
    if marker := _matching_marker(database, blobs):
        return marker
    with _locked(database):  # wait for a renewal that has written only the marker so far
        return _matching_marker(database, blobs)


def check_bound(database: Database, blobs: Blobs) -> Marker:
    if marker := bound_marker(database, blobs):
        return marker
    raise SetupError("The storage is not bound to the database, so nothing is swept or claimed.")


def renew_token(database: Database, blobs: Blobs) -> None:
    """Call this once a data set or a job has committed. It outdates every earlier copy."""
    with suppress(SetupError), _tolerating_write_errors():  # the sweeper reports a mismatch
        bind(database, blobs)
        with _locked(database) as connection:
            if marker := _matching_marker(database, blobs):
                _write(connection, blobs, marker.id, marker)


def outdate_copies(connection: Connection, blobs: Blobs, stem: str) -> None:
    """Call this last in the transaction that commits a result, whose files have this stem.

    No copy of the database can then lack the result and have the storage's token.
    """
    advisory_lock(connection, "installation")
    with suppress(SetupError):  # no database is bound to a damaged marker
        if (marker := _read_marker(blobs)) is None:
            return
        if (marker.id, marker.token) in connection.execute(select(installation)).all():
            marker.results.pop(stem, None)  # listed if the two were bound while it was stored
            _write(connection, blobs, marker.id, marker)
        else:  # whichever database has the storage now must be bound anew as well
            _write_marker(blobs, marker.id, marker)


def protection(database: Database, blobs: Blobs) -> Protection:
    """What is protected, or will be once the two are bound. It writes nothing, for a full disk."""
    with suppress(SetupError):
        if marker := bound_marker(database, blobs):
            return marker
    files = list(stored_keys(blobs))
    with database.read() as connection:
        return protect_unknown(connection, files)


def adopt(database: Database, blobs: Blobs, *, sweep: bool) -> tuple[int, int]:
    """Bind the two whatever they hold, under a new ID, which shuts out their earlier partners.

    Counts the data sets and jobs that have files but no row, and those that lack their files.
    """
    files = list(stored_keys(blobs))
    stored = ids_in(files)
    with _locked(database) as connection:
        known, needed = _recorded_ids(connection)
        kept = Protection(protected=set()) if sweep else protect_unknown(connection, files)
        _write(connection, blobs, uuid4(), kept)
    return len(stored - known), len(needed - stored)


@contextmanager
def _locked(database: Database) -> Iterator[Connection]:
    with database.write() as connection:
        advisory_lock(connection, "installation")
        yield connection


def _recorded_ids(connection: Connection) -> tuple[set[UUID], set[UUID]]:
    """All data sets and jobs, and those of them that must have files."""
    dataset_ids = set(connection.scalars(select(datasets.c.id)))
    rows = connection.execute(select(jobs.c.id, jobs.c.status)).all()
    succeeded = {job.id for job in rows if job.status == "succeeded"}
    return dataset_ids | {job.id for job in rows}, dataset_ids | succeeded


def _matching_marker(database: Database, blobs: Blobs) -> Marker | None:
    rows, marker = database.rows(select(installation)), _read_marker(blobs)
    return marker if marker and (marker.id, marker.token) in rows else None


def _read_marker(blobs: Blobs) -> Marker | None:
    try:
        return Marker.model_validate_json(blobs.read(MARKER))
    except FileNotFoundError:
        return None
    except ValidationError:
        raise SetupError(
            f"The file {MARKER} in {blobs.location} is damaged. If the settings are right, run "
            "`icer adopt` with them, which writes a new one and removes no file."
        ) from None


def _write(connection: Connection, blobs: Blobs, own_id: UUID, kept: Protection) -> None:
    marker = _write_marker(blobs, own_id, kept)
    connection.execute(delete(installation))
    connection.execute(insert(installation).values(id=marker.id, token=marker.token))


def _write_marker(blobs: Blobs, own_id: UUID, kept: Protection) -> Marker:
    marker = Marker(id=own_id, token=uuid4(), protected=kept.protected, results=kept.results)
    blobs.write(MARKER, lambda path: path.write_text(marker.model_dump_json()))
    return marker


@contextmanager
def _tolerating_write_errors() -> Iterator[None]:
    """A full or read-only disk must not stop a service whose jobs can still be read."""
    try:
        yield
    except (OSError, StorageError, DBAPIError) as error:
        log.warning("Cannot record the binding of the storage to the database: %s", error)


def _mismatch(relation: str, database: Database, blobs: Blobs) -> SetupError:
    return SetupError(
        f"The storage at {blobs.location} {relation} the database at {database.location}. "
        "Check ICER_DATABASE_URL, ICER_DATA_DIR and ICER_STORAGE_URL, that the disk is mounted, "
        "and that any restore is complete. A new installation needs an empty folder or prefix and "
        "an empty database. If you do mean to use these two together, run `icer adopt` with the "
        "same settings, which removes no file."
    )
