"""No database sweeps files that are not its own. Every sweep here takes every file for old."""

import errno
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from threading import Barrier
from uuid import uuid4

import pytest
from sqlalchemy import delete, event, update
from sqlalchemy.exc import OperationalError

from harness.servers import wait_for
from icer_app.settings import Settings, SetupError
from icer_app.store import attempts, erasure, schema, tables
from icer_app.store.attempts import PendingUpdate
from icer_app.store.blobs import FolderBlobs
from icer_app.store.bucket import BucketBlobs
from icer_app.store.datasets import add_dataset
from icer_app.store.installation import adopt, bind, bound_marker, check_new_database, renew_token
from icer_app.store.keys import MARKER, dataset_key
from icer_app.sweeper import sweep, sweeping
from tests.support.installations import (
    EAGER,
    also_in_a_bucket,
    files,
    put,
    replace,
    start,
    todays_columns,
    train,
)
from tests.support.jobs import claim, queue_job, store_checkpoint, store_dataset

FOREIGN, UNKNOWN, MISSING = "belongs to another", "none of them is known", "holds none of the files"


@pytest.fixture
def blobs(new_storage):
    return new_storage()


def leave_orphan(blobs):
    return put(blobs, dataset_key(uuid4()))


def finish_job(database, blobs):
    with todays_columns(database):
        queue_job(database, blobs)
    return train(database, blobs).job_id


def copy_files(source, target):
    """As the manual's backup does, which leaves out the marker."""
    for key in files(source):
        put(target, key, source.read(key))
    return target


@contextmanager
def losing_nothing(blobs):
    before = files(blobs)
    assert before
    yield
    assert files(blobs) >= before


def assert_refused(database, blobs, reason):
    """By a gateway, at a second start too, and by a worker, with the storage left as it was."""
    before = files(blobs), [blobs.read(key) for key, _ in blobs.find(MARKER)]
    for _ in range(2):
        with pytest.raises(SetupError, match=rf"{reason}.*ICER_DATABASE_URL.*icer adopt"):
            start(database, blobs)
    if not schema.is_blank(database):
        with pytest.raises(SetupError, match=reason):
            bind(database, blobs, worker=True)
    assert (files(blobs), [blobs.read(key) for key, _ in blobs.find(MARKER)]) == before


def assert_sweeps_only_new_orphans(database, blobs):
    with losing_nothing(blobs):
        start(database, blobs)
        finish_job(database, blobs)
        orphan = leave_orphan(blobs)
        start(database, blobs)
    assert orphan not in files(blobs)
    assert bind(database, blobs, worker=True)


@pytest.fixture
def bound(new_database, blobs):
    """A database of this version, with a finished job."""
    database = start(new_database(), blobs)
    finish_job(database, blobs)
    return database


@pytest.fixture
def legacy(new_database, blobs):
    """A database of 0.1.0, with two finished jobs and a running one."""
    database = new_database("0001")
    for _ in range(2):
        finish_job(database, blobs)
    with todays_columns(database):
        queue_job(database, blobs)
        attempt = claim(database)
        checkpoint = store_checkpoint(blobs, attempt, 1)
        attempts.report(database, attempt, PendingUpdate(checkpoint=checkpoint), 600)
    return database


@also_in_a_bucket
def test_an_upgrade_binds_by_itself_and_keeps_what_was_there(legacy, blobs):
    leave_orphan(blobs)
    blobs.delete(min(key for key in files(blobs) if key.startswith("results/")))
    assert_sweeps_only_new_orphans(legacy, blobs)


@also_in_a_bucket
def test_gateways_and_workers_that_start_at_once_agree(legacy, blobs):
    schema.migrate(legacy)
    roles = [False, True] * 2
    together = Barrier(len(roles))

    def race(worker):
        together.wait()
        return bind(legacy, blobs, worker=worker)

    with ThreadPoolExecutor(len(roles)) as pool:
        assert all(pool.map(race, roles))
    assert bound_marker(legacy, blobs).protected == set()


def test_an_upgrade_after_every_job_was_deleted_starts_and_keeps_the_leftovers(new_database, blobs):
    database = new_database("0001")
    with todays_columns(database):
        dataset = add_dataset(database, "", store_dataset(blobs), None)
        erasure.erase_dataset(database, blobs, "", dataset.id)
    leave_orphan(blobs)
    assert_sweeps_only_new_orphans(database, blobs)


@also_in_a_bucket
def test_scratch_files_and_a_users_own_do_not_stop_a_first_start(new_database, blobs):
    put(blobs, "datasets/mine.safetensors")
    with blobs.scratch() as folder:
        (folder / "upload").touch()
        check_new_database(new_database(), blobs)
        assert bind(new_database("head"), blobs)


@pytest.mark.parametrize("revision", [None, "0001"], ids=["no tables", "never used"])
def test_an_empty_database_is_refused_beside_files(legacy, blobs, new_database, revision):
    empty = new_database(revision)
    assert_refused(empty, blobs, UNKNOWN)
    assert_sweeps_only_new_orphans(legacy, blobs)
    assert_refused(empty, blobs, FOREIGN)
    assert schema.is_blank(empty) == (revision is None)  # so a dump can still be restored into it


@also_in_a_bucket
def test_a_marker_is_respected_before_the_first_file(new_database, blobs):
    start(new_database(), blobs)
    assert_refused(new_database("head"), blobs, FOREIGN)


def test_a_foreign_database_with_none_of_its_files_is_refused(
    legacy, blobs, new_database, new_storage
):
    stale, elsewhere = new_database("0001"), new_storage()
    finish_job(stale, elsewhere)
    assert_refused(stale, blobs, MISSING)
    start(legacy, blobs)
    assert_refused(stale, blobs, FOREIGN)
    assert_sweeps_only_new_orphans(stale, elsewhere)


@pytest.mark.parametrize("emptied", [False, True], ids=["with a job", "emptied"])
def test_a_stale_database_that_starts_first_loses_nothing_and_gives_way(
    legacy, blobs, new_database, emptied
):
    stale = new_database("0001")
    job_id = finish_job(stale, blobs)
    if emptied:
        with todays_columns(stale):
            erasure.erase_job(stale, blobs, "", job_id)
    assert_sweeps_only_new_orphans(stale, blobs)
    assert_sweeps_only_new_orphans(legacy, blobs)
    assert_refused(stale, blobs, FOREIGN)


def test_a_stale_database_that_starts_second_is_refused(legacy, blobs, new_database):
    stale = new_database("0001")
    finish_job(stale, blobs)
    assert_sweeps_only_new_orphans(legacy, blobs)
    assert_refused(stale, blobs, FOREIGN)


def test_a_database_is_refused_beside_an_empty_storage(legacy, blobs, new_storage):
    unmounted = new_storage()
    assert_refused(legacy, unmounted, MISSING)
    start(legacy, blobs)
    assert_refused(legacy, unmounted, MISSING)
    assert_sweeps_only_new_orphans(legacy, blobs)


def test_a_worker_on_the_wrong_storage_of_a_new_installation_cannot_take_it(
    new_database, blobs, new_storage
):
    database, wrong = new_database("head"), new_storage()
    assert bind(database, wrong, worker=True)  # nothing tells yet that it is wrong
    start(database, blobs)
    with pytest.raises(SetupError, match=MISSING):
        bind(database, wrong, worker=True)
    assert list(wrong.find(MARKER)) == []


@contextmanager
def failing_inserts(database):
    def fail(_connection, _cursor, statement, *_):
        if statement.startswith("INSERT"):
            raise OperationalError(None, None, OSError(errno.ENOSPC, "No space left on device"))

    event.listen(database._writer, "before_cursor_execute", fail)
    yield
    event.remove(database._writer, "before_cursor_execute", fail)


def test_a_crash_between_the_two_writes_is_repaired_by_the_next_start(new_database, blobs):
    database = new_database("head")
    with failing_inserts(database):
        assert not bind(database, blobs)
    assert list(blobs.find(MARKER))
    finish_job(start(database, blobs), blobs)
    with failing_inserts(database):
        renew_token(database, blobs)
    assert not bind(database, blobs, worker=True)
    assert_sweeps_only_new_orphans(database, blobs)


@also_in_a_bucket
def test_a_storage_that_takes_no_file_is_served_and_swept_only_if_bound(legacy, blobs, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    old_orphan = leave_orphan(blobs)
    schema.migrate(legacy)
    with monkeypatch.context() as patch:
        patch.setattr(blobs, "scratch", full)
        bind(legacy, blobs)
        with pytest.raises(SetupError, match="not bound"):
            list(sweep(legacy, blobs, EAGER))
    start(legacy, blobs)
    new_orphan = leave_orphan(blobs)
    monkeypatch.setattr(blobs, "scratch", full)
    assert bind(start(legacy, blobs), blobs, worker=True)
    assert files(blobs) & {old_orphan, new_orphan} == {old_orphan}


@pytest.mark.parametrize("made_by", ["legacy", "bound"])
def test_a_backup_with_no_marker_is_restored(request, made_by, blobs, new_database, new_storage):
    database = request.getfixturevalue(made_by)
    dump = new_database(copy_of=database)
    restored = copy_files(blobs, new_storage())
    leave_orphan(restored)  # a data set that came between the two copies
    assert_sweeps_only_new_orphans(dump, restored)
    assert_sweeps_only_new_orphans(database, blobs)


def test_an_older_copy_of_the_database_keeps_the_newer_files(bound, blobs, new_database):
    older = new_database(copy_of=bound)
    finish_job(bound, blobs)
    renew_token(bound, blobs)
    assert not bind(older, blobs, worker=True)
    assert_sweeps_only_new_orphans(older, blobs)
    assert_sweeps_only_new_orphans(bound, blobs)


def test_a_submission_to_an_older_copy_does_not_make_it_look_current(bound, blobs, new_database):
    older = new_database(copy_of=bound)
    for database in (bound, older):
        finish_job(database, blobs)
        renew_token(database, blobs)
    assert_sweeps_only_new_orphans(older, blobs)


def test_a_dump_from_before_the_upgrade_keeps_the_newer_files(legacy, blobs, new_database):
    older = new_database(copy_of=legacy)
    finish_job(start(legacy, blobs), blobs)
    assert_sweeps_only_new_orphans(older, blobs)
    assert_sweeps_only_new_orphans(legacy, blobs)


def test_an_adoption_shuts_out_the_owner_and_removes_files_only_if_told(bound, blobs, new_database):
    other, own = new_database(copy_of=bound), files(blobs)
    finish_job(bound, blobs)
    with losing_nothing(blobs):
        assert adopt(other, blobs, sweep=False) == (2, 0)
        start(other, blobs)
    assert_refused(bound, blobs, FOREIGN)
    adopt(other, blobs, sweep=True)
    start(other, blobs)
    assert files(blobs) == own


@also_in_a_bucket
def test_a_worker_never_takes_a_renewal_for_a_mismatch(bound, blobs):
    with ThreadPoolExecutor(2) as pool:
        renewals = [pool.submit(renew_token, bound, blobs) for _ in range(10)]
        while not all(renewal.done() for renewal in renewals):
            assert bound_marker(bound, blobs)


def test_the_gateway_repairs_a_failed_renewal_between_sweeps(bound, blobs, monkeypatch):
    monkeypatch.setattr("icer_app.sweeper._REBIND_SECONDS", 0.01)
    with sweeping(bound, blobs, Settings()):
        for _ in range(2):  # the first sweep can repair only one
            with bound.write() as connection:
                connection.execute(update(tables.installation).values(token=uuid4()))
            wait_for(lambda: bound_marker(bound, blobs), "the binding")


@also_in_a_bucket
def test_after_a_move_to_a_folder_a_worker_on_the_old_storage_waits(bound, blobs, tmp_path):
    moved = copy_files(blobs, FolderBlobs(tmp_path / "moved"))
    assert not bind(bound, moved, worker=True)
    assert_sweeps_only_new_orphans(bound, moved)
    assert not bind(bound, blobs, worker=True)


@pytest.mark.usefixtures("s3")
def test_files_move_to_a_bucket(bound, blobs, tmp_path):
    bucket = BucketBlobs(tmp_path, f"s3://icer/{uuid4()}")
    assert_sweeps_only_new_orphans(bound, copy_files(blobs, bucket))


def test_a_database_that_is_emptied_under_a_gateway_sweeps_nothing(bound, blobs):
    with bound.write() as connection:
        for table in reversed(tables.metadata.sorted_tables):
            connection.execute(delete(table))
    with losing_nothing(blobs), pytest.raises(SetupError, match=FOREIGN):
        list(sweep(bound, blobs, EAGER))


@pytest.mark.parametrize("older", [False, True], ids=["for a new one", "for an older copy"])
def test_a_database_that_is_swapped_during_a_sweep_ends_it(bound, blobs, new_database, older):
    other = new_database(copy_of=bound) if older else new_database("head")
    finish_job(bound, blobs)
    renew_token(bound, blobs)
    own = files(blobs)
    leave_orphan(blobs)
    steps = sweep(bound, blobs, EAGER)
    next(steps)
    replace(bound, other)
    with pytest.raises(SetupError, match="not bound"):
        list(steps)
    with nullcontext() if older else pytest.raises(SetupError, match=FOREIGN):
        list(sweep(bound, blobs, EAGER))
    assert files(blobs) == own


@also_in_a_bucket
def test_a_damaged_marker_is_refused_until_an_adoption(bound, blobs):
    put(blobs, MARKER, b"")
    with pytest.raises(SetupError, match=r"damaged.*icer adopt"):
        start(bound, blobs)
    assert adopt(bound, blobs, sweep=False) == (0, 0)
    assert_sweeps_only_new_orphans(bound, blobs)
