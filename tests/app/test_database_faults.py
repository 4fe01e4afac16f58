import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import make_url, text

from harness.servers import wait_for
from harness.workload import post_job
from icer_app.settings import SetupError
from icer_app.store.database import Database
from icer_app.store.schema import migrate
from tests.support.jobs import queue_job
from tests.support.problems import assert_problem
from tests.support.servers import on_sqlite

on_postgres = pytest.mark.parametrize("backend", ["postgres"])


@on_postgres
def test_requests_get_a_503_while_postgres_is_paused(serve, database, blobs, postgres):
    http, address = serve(), f"/jobs/{queue_job(database, blobs)()['id']}"
    assert post_job(http).status_code == 202
    with ThreadPoolExecutor(4) as pool:  # so that the pause meets open connections
        assert all(answer.is_success for answer in pool.map(http.get, ["/readyz"] * 20))
    with postgres.paused(), ThreadPoolExecutor(60) as pool:
        assert_problem(http.get("/readyz"), 503, "Down: database.")
        answers = [*pool.map(http.get, [address, "/jobs"] * 30), post_job(http)]
        assert http.get("/healthz").is_success
    for answer in answers:
        assert_problem(answer, 503, "database")
    wait_for(lambda: http.get(address).is_success, "the recovery")
    assert post_job(http).status_code == 202


@on_postgres
def test_a_slow_statement_is_not_taken_for_a_hang(database):
    assert database.rows(text("SELECT 1 FROM pg_sleep(2.5)")) == [(1,)]


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_another_encoding_gets_a_warning(postgres, caplog, encoding):
    url = postgres.new_database(f"ENCODING '{encoding}' TEMPLATE template0")
    with closing(Database(make_url(url))) as database:
        migrate(database)
    assert f"encoding is {encoding}" in caplog.text


@on_sqlite
def test_an_old_sqlite_is_refused(empty_database, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(SetupError, match=r"needs 3\.35"):
        migrate(empty_database)
