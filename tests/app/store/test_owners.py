"""No job or data set is left where no key reaches it."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from threading import Barrier
from uuid import uuid4

import pytest
from click.testing import CliRunner

from harness.workload import QUICK, post_job
from icer.cli import main
from icer_app.store import attempts, erasure
from icer_app.store.api_keys import add_key, withdraw_key
from icer_app.store.attempts import PendingUpdate
from icer_app.store.datasets import add_dataset
from icer_app.store.errors import KeyNeededError
from icer_app.store.jobs import Idempotency, add_job, get_job, replay
from icer_app.store.owners import hand_over_keyless, transfer
from icer_app.store.usage import read_usage
from icer_core.options import Options
from tests.support.jobs import claim, queue_job, result, store_dataset, stored_files
from tests.support.problems import assert_problem
from tests.support.servers import on_sqlite


@pytest.fixture
def keys(settings):
    def run(*arguments, api_keys=None):
        env = {
            "ICER_DATA_DIR": str(settings.data_dir),
            "ICER_DATABASE_URL": settings.database_url,
            "ICER_API_KEYS": api_keys,
        }
        return CliRunner().invoke(main, ["keys", *arguments], env=env)

    return run


def holdings(database):
    return {row.owner: (row.jobs, row.datasets) for row in read_usage(database)}


def test_the_first_key_gets_what_was_made_with_none(keys, settings, database, blobs):
    job_id = queue_job(database, blobs)()["id"]
    dataset = add_dataset(database, "", store_dataset(blobs), "mine")
    running = claim(database)
    first, second = keys("add", "ann"), keys("add", "bob")
    assert "1 job(s) and 2 data set(s) that were made with no key now belong to ann" in first.stderr
    assert len(first.stdout.split()) == 1
    assert "belong" not in second.stderr
    assert attempts.succeed(database, running, PendingUpdate(), result())
    assert get_job(database, "ann", job_id).status == "succeeded"
    erasure.erase_job(database, blobs, "ann", job_id)
    erasure.erase_dataset(database, blobs, "ann", dataset.id)
    assert stored_files(settings.data_dir) == []


@pytest.mark.parametrize(("api_keys", "heir"), [(None, "bob"), ("zoe:z,al:a", "zoe")])
def test_what_earlier_keys_left_behind_goes_to_the_first_owner_who_has_one(
    keys, database, blobs, api_keys, heir
):
    queue_job(database, blobs)
    anns, bobs, _, _ = (add_key(database, owner) for owner in ("ann", "bob", "cy", "bob"))
    for secret in (anns, bobs):
        withdraw_key(database, secret.split("_")[1])
    assert f"now belong to {heir}" in keys("add", "di", api_keys=api_keys).stderr
    assert holdings(database) == {heir: (1, 1)}


def test_a_removed_bare_secrets_jobs_are_listed_and_handed_on(keys, database, blobs):
    bare = "key:" + "0" * 32
    queue_job(database, blobs, bare)
    assert keys("owners").stdout.split()[-4:] == [bare, "1", "1", "no"]
    for source, target, reason in [
        (bare, "anne", "No key belongs to 'anne'"),
        (bare, "", "No key belongs to ''"),
        ("bob", "ann", "'bob' has no job"),
        ("ann", "ann", "two different"),
    ]:
        assert reason in keys("transfer", source, target, api_keys="ann:a").stderr
    assert "now belong to ann" in keys("transfer", bare, "ann", api_keys="ann:a").stdout
    assert keys("transfer", "ann", "").exit_code == 0  # the service has no keys again
    assert keys("owners").stdout.split()[-4:] == ['""', "1", "1", "yes"]


def test_where_idempotency_keys_collide_the_new_owners_stands(database, blobs):
    def submit(owner, key):
        once = Idempotency(key, f"{owner}'s request")
        dataset, options = store_dataset(blobs), Options.parse(QUICK)
        return once, add_job(database, owner, dataset, options, max_queued=9, idempotency=once).id

    _, *standing = submit("ann", "both"), submit("bob", "both"), submit("ann", "only ann")
    assert transfer(database, "ann", "bob", ["bob"]).jobs == 2
    for once, job_id in standing:
        assert replay(database, "bob", once).id == job_id


def test_no_keyless_upload_slips_in_after_the_first_key(database, blobs):
    stored, together = store_dataset(blobs), Barrier(5)

    def upload():
        add_dataset(database, "", replace(stored, id=uuid4()), None)
        together.wait()
        n_accepted = 1
        with suppress(KeyNeededError):
            while n_accepted < 50:
                add_dataset(database, "", replace(stored, id=uuid4()), None)
                n_accepted += 1
        return n_accepted

    with ThreadPoolExecutor(4) as pool:
        uploads = [pool.submit(upload) for _ in range(4)]
        together.wait()
        add_key(database, "ann")
        hand_over_keyless(database, [])
    assert holdings(database) == {"ann": (0, sum(done.result() for done in uploads))}


@on_sqlite
def test_an_upload_that_the_first_key_overtakes_is_refused_whole(
    serve, settings, database, monkeypatch
):
    http = serve()
    monkeypatch.setattr("icer_app.uploads.intake.check_shape", lambda *_: add_key(database, "ann"))
    assert_problem(post_job(http), 401, "nothing was stored")
    assert stored_files(settings.data_dir) == []


def test_only_an_operator_hands_over_by_http_and_the_old_owners_stream_ends(serve, database, blobs):
    http = serve(api_keys={"a": "ann", "b": "bob", "o": "olga"}, operators=["olga"])
    ann, bob, olga = ({"Authorization": f"Bearer {secret}"} for secret in "abo")
    address = f"/jobs/{queue_job(database, blobs, 'ann')()['id']}"
    body = {"source": "ann", "target": "bob"}
    assert_problem(http.post("/transfers", json=body, headers=bob), 403, "ICER_OPERATORS")
    assert_problem(http.post("/transfers", json=body | {"source": "\0"}, headers=olga), 422)
    with http.stream("GET", f"{address}/events", headers=ann) as answer:
        lines = answer.iter_lines()
        assert next(lines) == "event: progress"
        moved = http.post("/transfers", json=body, headers=olga)
        assert "event: end" not in lines
    assert moved.json() == body | {"jobs": 1, "datasets": 1}
    assert [http.get(address, headers=key).status_code for key in (ann, bob)] == [404, 200]
