"""Operators, quotas, the place in the queue, and keys that change while the gateway runs."""

import asyncio
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from uuid import uuid4

import pytest
from click.testing import CliRunner
from sqlalchemy import delete, update

from harness.servers import wait_for
from harness.workload import QUICK, post_job
from icer.cli import main
from icer_app.keyring import Keyring
from icer_app.store import attempts, tables, workers
from icer_app.store.api_keys import add_key, withdraw_key
from icer_app.store.attempts import PendingUpdate
from icer_app.store.datasets import add_dataset
from icer_app.store.jobs import any_queued, list_jobs
from icer_app.store.usage import measure_old_files, read_usage
from icer_core.errors import LimitError
from tests.support.jobs import claim, queue_job, result, store_dataset, stored_files
from tests.support.problems import assert_problem
from tests.support.servers import on_sqlite

KEYS = {"a": "ann", "b": "bob", "o": "olga", "s": "*"}
ANN, BOB, OLGA, STAR = ({"Authorization": f"Bearer {secret}"} for secret in KEYS)


def test_an_operator_sees_and_cancels_every_job_but_erases_none(serve, database, blobs):
    http = serve(api_keys=KEYS, operators=["olga"])
    anns, _ = (f"/jobs/{queue_job(database, blobs, owner)()['id']}" for owner in ("ann", "bob"))
    claim(database)

    def owners(route, key, headers):
        return [row["owner"] for row in http.get(route, headers=headers).json()[key]]

    assert owners("/jobs?owner=*", "jobs", OLGA) == ["bob", "ann"]
    assert owners("/jobs?owner=ann", "jobs", OLGA) == owners("/jobs", "jobs", ANN) == ["ann"]
    assert owners("/jobs", "jobs", OLGA) == []
    assert_problem(http.get("/jobs?owner=ann", headers=BOB), 403, "ICER_OPERATORS")
    assert_problem(http.get("/jobs?owner=*", headers=STAR), 403, "ICER_OPERATORS")
    assert owners("/usage", "owners", BOB) == ["bob"]
    usage = http.get("/usage", headers=OLGA).json()
    counts = [(x["owner"], x["queued"], x["running"], x["datasets"]) for x in usage["owners"]]
    assert counts == [("ann", 0, 1, 1), ("bob", 1, 0, 1), ("olga", 0, 0, 0)]

    assert http.get(f"{anns}/history", headers=OLGA).status_code == 200
    assert_problem(http.post(f"{anns}/cancel", headers=BOB), 404)
    assert_problem(http.post(f"{anns}/predict", headers=OLGA), 403, "only read and cancel")
    assert_problem(http.delete(anns, headers=OLGA), 403, "only read and cancel")
    assert http.post(f"{anns}/cancel", headers=OLGA).json()["status"] == "cancelled"
    assert "The operator olga cancelled the job." in http.get(anns, headers=ANN).json()["warnings"]


@pytest.mark.parametrize("seed", range(3))
def test_the_positions_are_the_order_of_the_claims(database, blobs, seed):
    rng = random.Random(seed)
    for _ in range(20):
        queue_job(database, blobs, rng.choice(["ann", "ann", "bob", "cy", "di"]))
        if rng.random() < 0.4 and (attempt := claim(database)) and rng.random() < 0.5:
            attempts.fail(database, attempt, PendingUpdate(), "It diverged.")
    jobs = list_jobs(database, None, 100)
    assert all((job.queue_position is None) != (job.status == "queued") for job in jobs)
    queued = {job.id: job.queue_position for job in jobs if job.status == "queued"}
    assert [queued[claim(database).job_id] for _ in queued] == [*range(1, len(queued) + 1)]


def test_an_owner_at_the_quota_of_running_jobs_waits_and_is_told_why(serve, database, blobs):
    http = serve(max_running_jobs=1)
    workers.record_heartbeat(database, "worker", "cpu", 600)
    _, second, others = (queue_job(database, blobs, x)()["id"] for x in ("", "", "bob"))

    def next_attempt():
        return attempts.claim(database, "worker", "cpu", 600, max_running=1)

    first = next_attempt()
    assert next_attempt().job_id == others
    assert (next_attempt(), any_queued(database, 1)) == (None, False)
    job = http.get(f"/jobs/{second}").json()
    assert job["queue_position"] == 1
    assert "ICER_MAX_RUNNING_JOBS" in job["warnings"][0]
    attempts.succeed(database, first, PendingUpdate(), result())
    assert next_attempt().job_id == second


@on_sqlite
def test_what_passes_the_storage_quota_or_the_time_limit_is_refused_whole(serve, settings):
    http = serve(max_stored_bytes=8000, max_training_seconds=3600)
    endless = QUICK | {"epochs": 100_000, "steps_per_epoch": 100_000}
    assert_problem(post_job(http, fields=endless), 422, "ICER_MAX_TRAINING_SECONDS")
    by_passes = endless | {"steps_per_epoch": 0, "batch_size": 2, "pretrain_epochs": 100_000}
    assert_problem(post_job(http, fields=by_passes), 422, "6,000,000 steps")
    first = post_job(http).headers["Location"]
    assert_problem(post_job(http), 413, "ICER_MAX_STORED_BYTES")
    [file] = stored_files(settings.data_dir)
    [own] = http.get("/usage").json()["owners"]
    assert own["stored_bytes"] == (settings.data_dir / file).stat().st_size
    http.delete(first).raise_for_status()
    assert post_job(http).status_code == 202


def test_neither_quota_is_passed_by_calls_that_come_at_once(database, blobs):
    stored = store_dataset(blobs)
    for _ in range(8):
        queue_job(database, blobs, "ann")

    def use(_):
        attempts.claim(database, "worker", "cpu", 600, max_running=2)
        with suppress(LimitError):
            add_dataset(database, "ann", replace(stored, id=uuid4(), n_bytes=10), None, 30)

    with ThreadPoolExecutor(8) as pool:
        [*pool.map(use, range(8))]
    [usage] = read_usage(database)
    assert (usage.running, usage.stored_bytes) == (2, 30)


def test_files_from_before_the_quota_are_measured(database, blobs, settings):
    queue_job(database, blobs)
    with database.write() as connection:
        connection.execute(update(tables.datasets).values(n_bytes=None))
    assert len([*measure_old_files(database, blobs)]) == 1
    [file] = stored_files(settings.data_dir)
    assert read_usage(database)[0].stored_bytes == (settings.data_dir / file).stat().st_size


@on_sqlite
def test_keys_come_and_go_with_no_restart_and_no_secret_is_stored(serve, settings):
    def keys(*arguments):
        env = {"ICER_DATA_DIR": str(settings.data_dir)}
        return CliRunner().invoke(main, ["keys", *arguments], env=env)

    def status(secret=None):
        headers = {"Authorization": f"Bearer {secret}"} if secret else {}
        return http.get("/jobs", headers=headers).status_code

    http = serve()
    assert status() == 200
    assert "securitySchemes" not in http.get("/openapi.json").text
    secret = keys("add", "ann").stdout.strip()
    wait_for(lambda: http.get("/", headers={"Host": "icer.lan"}).is_success, "the page to open")
    assert status() == 401
    assert "securitySchemes" in http.get("/openapi.json").text
    assert status(secret) == status(keys("add", "bob").stdout.strip()) == 200
    stored = b"".join(path.read_bytes() for path in settings.data_dir.glob("icer.db*"))
    assert secret[-48:].encode() not in stored
    for line in keys("list").stdout.splitlines()[1:]:
        assert keys("withdraw", line.split()[0]).exit_code == 0
    wait_for(lambda: status(secret) == 401, "the withdrawal")
    assert status() == 401
    assert "No key in use" in keys("withdraw", secret.split("_")[1]).stderr


@on_sqlite
def test_a_database_that_loses_its_keys_does_not_open_the_service(settings, database):
    secret = add_key(database, "ann")
    keyring = Keyring(settings, database)
    with database.write() as connection:
        connection.execute(delete(tables.api_keys))
    asyncio.run(keyring.refresh(age=0))
    assert (keyring.required, keyring.owner_of(secret)) == (True, None)


@on_sqlite
def test_an_open_stream_ends_with_its_key(serve, database, blobs):
    secret, job_id = add_key(database, "ann"), queue_job(database, blobs, "ann")()["id"]
    http = serve()
    http.headers["Authorization"] = f"Bearer {secret}"
    with http.stream("GET", f"/jobs/{job_id}/events") as answer:
        lines = answer.iter_lines()
        assert next(lines) == "event: progress"
        withdraw_key(database, secret.split("_")[1])
        wait_for(lambda: http.get("/jobs").status_code == 401, "the withdrawal")
        attempts.cancel(database, "ann", job_id)
        assert "event: end" not in lines
