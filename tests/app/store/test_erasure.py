import os
from contextlib import closing
from uuid import uuid4

import pytest
from sqlalchemy import func, make_url, select, update

from harness.servers import wait_for
from icer_app.store import attempts, erasure, installation, tables
from icer_app.store.attempts import PendingUpdate
from icer_app.store.clock import now
from icer_app.store.database import Database
from icer_app.store.datasets import add_dataset, list_datasets, rename_dataset
from icer_app.store.errors import StateError
from icer_app.store.events import forget_old_events
from icer_app.store.jobs import list_jobs
from icer_app.store.keys import dataset_key
from icer_app.sweeper import sweep, sweeping
from tests.support.jobs import (
    claim,
    point,
    queue_job,
    result,
    store_checkpoint,
    store_dataset,
    stored_files,
)

DAY = 86_400


def finish(database):
    assert attempts.succeed(database, claim(database), PendingUpdate(points=[point(1)]), result())


def backdate(database, column, days):
    with database.write() as connection:
        old = update(column.table).where(column.is_not(None)).values({column: now(-days * DAY)})
        connection.execute(old)


def test_erasing_a_job_leaves_no_row_and_no_file(settings, database, blobs):
    job = queue_job(database, blobs)
    attempt = claim(database)
    store_checkpoint(blobs, attempt, 1)
    attempts.succeed(database, attempt, PendingUpdate(points=[point(1)]), result())
    erasure.erase_job(database, blobs, "", job()["id"])
    forget_old_events(database, seconds=-60)  # until then they have its ID and its statuses
    counters = {tables.durations, tables.feeds, tables.installation}
    for table in set(tables.metadata.sorted_tables) - counters:
        assert database.rows(select(func.count()).select_from(table)) == [(0,)]
    assert stored_files(settings.data_dir) == []


def test_a_data_set_that_came_with_a_job_goes_with_the_last_that_uses_it(settings, database, blobs):
    first = queue_job(database, blobs)()
    second = queue_job(database, blobs, dataset_id=first["dataset_id"])()
    erasure.erase_job(database, blobs, "", first["id"])
    assert stored_files(settings.data_dir) == [dataset_key(first["dataset_id"])]
    erasure.erase_job(database, blobs, "", second["id"])
    assert stored_files(settings.data_dir) == []


def test_a_data_set_can_go_once_its_jobs_have_ended(settings, database, blobs):
    dataset = add_dataset(database, "", store_dataset(blobs), None)
    job = queue_job(database, blobs, dataset_id=dataset.id)
    with pytest.raises(StateError, match=str(job()["id"])):
        erasure.erase_dataset(database, blobs, "", dataset.id)
    finish(database)
    erasure.erase_dataset(database, blobs, "", dataset.id)
    assert (job()["dataset_id"], job()["dataset"]["n_samples"]) == (None, 60)
    assert stored_files(settings.data_dir) == []


def test_pruning_spares_the_recorded_checkpoint_and_newer_ones(settings, database, blobs):
    queue_job(database, blobs)
    attempt = claim(database)
    _, recorded, newer = (store_checkpoint(blobs, attempt, number) for number in (9, 10, 11))
    attempts.hand_back(database, attempt, PendingUpdate(checkpoint=recorded))
    erasure.prune_checkpoints(database, blobs, attempt.job_id)
    assert stored_files(settings.data_dir)[:-1] == [recorded, newer]


def test_retention_erases_only_what_is_old_and_finished(settings, database, blobs):
    old = queue_job(database, blobs)()
    unused, used = (add_dataset(database, "", store_dataset(blobs), None) for _ in range(2))
    finish(database)
    backdate(database, tables.jobs.c.finished_at, 3)
    recent, waiting = queue_job(database, blobs), queue_job(database, blobs, dataset_id=used.id)
    finish(database)
    for table in (tables.jobs, tables.datasets):
        backdate(database, table.c.created_at, 3)

    with sweeping(database, blobs, settings.model_copy(update={"retention_days": 2})):
        wait_for(lambda: len(stored_files(settings.data_dir)) == 2, "the sweep")
    assert [job.id for job in list_jobs(database, "", 9)] == [waiting()["id"], recent()["id"]]
    assert [dataset.id for dataset in list_datasets(database, "", 9)] == [used.id]
    for gone in (old["dataset_id"], unused.id):
        assert dataset_key(gone) not in stored_files(settings.data_dir)


def test_by_default_the_sweep_takes_only_old_orphans_of_our_own(settings, database, blobs):
    installation.bind(database, blobs)
    folder, job = settings.data_dir, queue_job(database, blobs)
    attempt = claim(database)
    attempts.succeed(database, attempt, PendingUpdate(), result())
    backdate(database, tables.jobs.c.finished_at, 1000)
    orphans = [dataset_key(store_dataset(blobs).id), store_checkpoint(blobs, attempt, 1)]
    orphans.append("incoming/icer-scratch-left")
    (folder / orphans[-1]).mkdir()
    for users_own in ("datasets/mine.safetensors", f"checkpoints/{uuid4()}.pt", "incoming/mine"):
        (folder / users_own).touch()
    for file in stored_files(folder):
        os.utime(folder / file, (0, 0))
    store_dataset(blobs)  # its row may be about to commit
    with blobs.scratch():
        spared = sorted(set(stored_files(folder)) - set(orphans))
        with sweeping(database, blobs, settings):
            wait_for(lambda: not set(orphans) & set(stored_files(folder)), "the sweep")
        assert stored_files(folder) == spared
    assert job()["status"] == "succeeded"


@pytest.mark.parametrize("backend", ["sqlite"])
def test_orphans_are_swept_while_the_database_takes_no_write(settings, database, blobs):
    """On a full disk, that is what makes room."""
    installation.bind(database, blobs)
    queue_job(database, blobs)
    backdate(database, tables.events.c.created_at, 8)
    orphan = settings.data_dir / dataset_key(store_dataset(blobs).id)
    os.utime(orphan, (0, 0))
    read_only = make_url(f"sqlite:///file:{database.url.database}?mode=ro&uri=true")
    with closing(Database(read_only)) as unwritable:
        list(sweep(unwritable, blobs, settings))
    assert not orphan.exists()
    list(sweep(database, blobs, settings))
    assert database.rows(select(tables.events)) == []


def test_an_old_draft_goes_unless_it_has_had_a_name_or_a_job(database, blobs):
    def add(name=None, is_draft=True):
        return add_dataset(database, "", store_dataset(blobs), name, is_draft=is_draft).id

    abandoned, used, renamed, named, plain = add(), add(), add(), add("mine"), add(is_draft=False)
    rename_dataset(database, "", renamed, "mine too")
    erasure.erase_job(database, blobs, "", queue_job(database, blobs, dataset_id=used)()["id"])
    backdate(database, tables.datasets.c.created_at, 2)
    recent = add()
    assert list(erasure.erase_old_drafts(database, blobs, DAY)) == [abandoned]
    assert {own.id for own in list_datasets(database, "", 9)} == {
        used,
        renamed,
        named,
        plain,
        recent,
    }
