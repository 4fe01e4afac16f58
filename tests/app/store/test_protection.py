"""Whatever a copy of the database does to a job that it has not seen end, the result stays."""

from dataclasses import replace

import pytest
from sqlalchemy import select

from icer_app.store import attempts, erasure, schema, tables
from icer_app.store.attempts import PendingUpdate
from icer_app.store.datasets import add_dataset
from icer_app.store.installation import adopt, bind, renew_token
from icer_app.store.keys import MARKER, RESULT_FILES, dataset_key, result_key, stem_of
from tests.support.installations import (
    also_in_a_bucket,
    files,
    put,
    start,
    todays_columns,
    train,
)
from tests.support.jobs import claim, queue_job, store_checkpoint, store_dataset
from tests.support.servers import on_sqlite

RELEASES = {"0.1.0": "0001", "0.2.0": "0003", "today": "head"}


@pytest.fixture
def blobs(new_storage):
    return new_storage()


def served(database, blobs):
    """The bytes of each succeeded job's result and data set."""
    with todays_columns(database):
        jobs = database.rows(select(tables.jobs).filter_by(status="succeeded"))
    keys = [result_key(stem_of(job), file) for job in jobs for file in RESULT_FILES]
    return {key: blobs.read(key) for key in keys + [dataset_key(job.dataset_id) for job in jobs]}


def diverge(new_database, blobs, release="today"):
    """A database, and a copy in which one of its two finished jobs is running and one is queued."""
    real = new_database(RELEASES[release])
    with todays_columns(real):
        if release != "0.1.0":
            bind(real, blobs)
        job_ids = [queue_job(real, blobs)()["id"] for _ in range(2)]
        running = claim(real, lease_seconds=-1)
    copy = new_database(copy_of=real)
    for attempt in (running, None):
        train(real, blobs, attempt)
    return real, copy, job_ids


def retrain(database, blobs, job_ids):
    list(attempts.expire_leases(database))
    for _ in job_ids:
        train(database, blobs)


def cancel(database, blobs, job_ids):
    for job_id in job_ids:
        attempts.cancel(database, "", job_id)


def fail(database, blobs, job_ids):
    list(attempts.expire_leases(database))
    while attempt := claim(database):
        put(blobs, result_key(attempt.stem, "model.safetensors"))
        attempts.fail(database, attempt, PendingUpdate(), "It diverged.")
        erasure.discard_uncommitted(database, blobs, attempt)


def delete(database, blobs, job_ids):
    for job_id in job_ids:
        erasure.erase_job(database, blobs, "", job_id)


def expire(database, blobs, job_ids):
    assert len(list(erasure.erase_old(database, blobs, -60))) == len(job_ids)


@on_sqlite
@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize(
    "steps",
    [[retrain, delete], [fail, expire], [delete], [cancel]],
    ids=lambda steps: " and ".join(step.__name__ for step in steps),
)
def test_a_copy_leaves_the_results_that_it_has_not_seen(new_database, blobs, release, steps):
    real, copy, job_ids = diverge(new_database, blobs, release)
    before = served(real, blobs)
    start(copy, blobs)
    for step in steps:
        step(copy, blobs, job_ids)
        start(copy, blobs)
    assert served(start(real, blobs), blobs) == before
    assert files(blobs) == before.keys()


@also_in_a_bucket
@pytest.mark.parametrize(
    ("release", "real_first"), [("0.1.0", True), ("0.2.0", False), ("today", False)]
)
def test_going_back_and_forth_keeps_the_results_of_both(new_database, blobs, release, real_first):
    real, copy, job_ids = diverge(new_database, blobs, release)
    if real_first:
        start(real, blobs)
    reals = served(real, blobs)
    retrain(start(copy, blobs), blobs, job_ids)
    copys = served(copy, blobs)
    for database in (real, copy, real, copy):
        start(database, blobs)
    assert (served(real, blobs), served(copy, blobs)) == (reals, copys)
    delete(start(real, blobs), blobs, job_ids)
    start(real, blobs)
    assert files(blobs) == copys.keys()


@on_sqlite
def test_a_copy_that_could_not_be_bound_leaves_them_too(new_database, blobs):
    real, copy, job_ids = diverge(new_database, blobs)
    before, marker = served(real, blobs), blobs.read(MARKER)
    delete(copy, blobs, job_ids)
    assert (served(real, blobs), blobs.read(MARKER)) == (before, marker)


@on_sqlite
def test_a_result_that_commits_while_the_copy_has_the_storage_stays(new_database, blobs):
    real = start(new_database(), blobs)
    queue_job(real, blobs)
    copy, attempt = new_database(copy_of=real), claim(real)
    renew_token(copy, blobs)
    train(real, blobs, attempt)
    before = served(real, blobs)
    start(copy, blobs)
    assert served(real, blobs) == before


@on_sqlite
def test_a_copys_retention_leaves_a_data_set_that_a_later_job_uses(new_database, blobs):
    real = start(new_database(), blobs)
    used, _ = (add_dataset(real, "", store_dataset(blobs), None) for _ in range(2))
    copy = new_database(copy_of=real)
    queue_job(real, blobs, dataset_id=used.id)
    train(real, blobs)
    before = served(real, blobs)
    assert len(list(erasure.erase_old(start(copy, blobs), blobs, -60))) == 2
    start(copy, blobs)
    assert files(blobs) == before.keys()


@on_sqlite
def test_an_adoption_removes_the_other_results_only_if_told(new_database, blobs):
    real, copy, job_ids = diverge(new_database, blobs)
    reals = served(real, blobs)
    adopt(copy, blobs, sweep=False)
    retrain(start(copy, blobs), blobs, job_ids)
    assert served(real, blobs) == reals
    adopt(copy, blobs, sweep=True)
    assert served(start(copy, blobs), blobs).keys() == files(blobs)


@on_sqlite
def test_the_same_attempt_of_two_copies_names_other_checkpoints(new_database, blobs):
    real = start(new_database(), blobs)
    queue_job(real, blobs)
    first, second = claim(new_database(copy_of=real)), claim(real)
    assert replace(first, stem=second.stem) == second
    assert store_checkpoint(blobs, first, 1) != store_checkpoint(blobs, second, 1)


@on_sqlite
def test_with_no_copy_a_delete_erases_what_a_killed_worker_left(new_database, blobs):
    database = start(new_database(), blobs)
    queue_job(database, blobs)
    killed = claim(database, lease_seconds=-1)
    put(blobs, result_key(killed.stem, "findings.json"))
    retrain(database, blobs, [killed.job_id])
    delete(database, blobs, [killed.job_id])
    assert files(blobs) == set()


def test_after_an_upgrade_a_delete_erases_an_old_job(new_database, blobs):
    real, _, job_ids = diverge(new_database, blobs, "0.2.0")
    schema.migrate(real)
    assert not bind(real, blobs, worker=True)  # it might be an older copy, so a gateway goes first
    delete(start(real, blobs), blobs, job_ids)
    assert files(blobs) == set()
