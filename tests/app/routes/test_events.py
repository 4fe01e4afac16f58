import json
from contextlib import ExitStack

import pytest
from sqlalchemy import Engine, event

from harness.flooding import send_only
from icer_app.store import attempts
from icer_app.store.attempts import PendingUpdate
from tests.support.jobs import PROGRESS, claim, point, queue_job, result
from tests.support.problems import assert_problem

pytestmark = pytest.mark.parametrize("backend", ["sqlite"])


def events(answer):
    """Each event's name, ID and data."""
    assert answer.headers["Content-Type"].startswith("text/event-stream")
    fields = {}
    for line in answer.iter_lines():
        if line:
            fields.update([line.split(": ", 1)])
        elif "data" in fields:
            yield fields["event"], fields.get("id"), json.loads(fields["data"])
            fields = {}


def test_events_come_as_they_happen_and_resume_after_the_last_one_seen(serve, database, blobs):
    http, address = serve(), f"/jobs/{queue_job(database, blobs)()['id']}"
    attempt = claim(database)
    attempts.report(database, attempt, PendingUpdate(PROGRESS, [point(1)]), 600)
    with http.stream("GET", f"{address}/events") as answer:
        live = events(answer)
        assert next(live) == ("point", "1", {"seq": 1, **point(1)})
        assert next(live) == ("progress", None, {"status": "running", **PROGRESS})
        attempts.succeed(database, attempt, PendingUpdate(points=[point(2), point(3)]), result())
        rest = list(live)
    assert [sent[:2] for sent in rest] == [("point", "2"), ("point", "3"), ("end", None)]
    assert rest[-1][2] == http.get(address).json()
    assert list(events(http.get(f"{address}/events", headers={"Last-Event-ID": "2"}))) == rest[1:]
    assert_problem(http.get(f"{address}/events", headers={"Last-Event-ID": "x"}), 422, "last-event")


def test_the_stream_of_a_job_that_is_deleted_ends(serve, database, blobs):
    http, address = serve(), f"/jobs/{queue_job(database, blobs)()['id']}"
    with http.stream("GET", f"{address}/events") as answer:
        live = events(answer)
        assert next(live)[2]["status"] == "queued"
        http.delete(address)
        assert list(live) == []


def test_many_streams_cost_the_database_no_more_than_one(serve, database, blobs):
    http, address = serve(), f"/jobs/{queue_job(database, blobs)()['id']}"
    attempt, queries = claim(database), []

    def note(connection, cursor, statement, *_):
        queries.append(statement)

    def all_hear(name):
        return all(f"event: {name}\n".encode() in stream for stream in streams)

    with ExitStack() as stack:
        clients = [
            stack.enter_context(send_only(http, "GET", f"{address}/events")) for _ in range(50)
        ]
        streams = [stack.enter_context(client.makefile("rb")) for client in clients]
        assert all_hear("progress")
        event.listen(Engine, "before_cursor_execute", note)
        stack.callback(event.remove, Engine, "before_cursor_execute", note)
        attempts.report(database, attempt, PendingUpdate(PROGRESS, [point(1)]), 600)
        assert all_hear("point")
    assert 0 < sum("FROM history" in statement for statement in queries) < 5
