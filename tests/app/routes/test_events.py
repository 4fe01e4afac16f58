import json
from contextlib import ExitStack, contextmanager

import pytest
from sqlalchemy import Engine, event

from harness.flooding import send_only
from harness.servers import wait_for
from icer_app.store import attempts
from icer_app.store.api_keys import add_key, withdraw_key
from icer_app.store.attempts import PendingUpdate
from icer_app.store.datasets import add_dataset
from icer_app.store.events import forget_old_events
from icer_app.store.groups import add_group
from icer_app.store.jobs import Admission, add_job
from icer_core.options import Options
from tests.support.jobs import PROGRESS, claim, point, queue_job, result, store_dataset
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


@pytest.mark.parametrize(
    ("route", "last", "table"),
    [("/jobs/{}", "point", "FROM history"), ("", "status", "JOIN events")],
)
def test_many_streams_cost_the_database_no_more_than_one(
    serve, database, blobs, route, last, table
):
    http, address = serve(), route.format(queue_job(database, blobs)()["id"])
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
        attempts.hand_back(database, attempt, PendingUpdate(PROGRESS, [point(1)]))
        assert all_hear(last)
    assert 0 < sum(table in statement for statement in queries) < 5


@contextmanager
def following(http, **request):
    """The first event's position, and the other events of ``GET /events``."""
    with http.stream("GET", "/events", **request) as answer:
        live = events(answer)
        name, position, data = next(live)
        assert (name, data) == ("position", {"position": position})
        yield position, live


def test_one_stream_follows_all_jobs_and_resumes_on_another_gateway(serve, database, blobs):
    http, other = serve(), serve()
    earlier = str(queue_job(database, blobs)()["id"])
    with following(http) as (start, live):
        attempt = claim(database)
        _, seen, running = next(live)
        assert (running["job_id"], running["status"], running["attempt"]) == (earlier, "running", 1)
        assert next(live)[2]["progress"]["stage"] == "starting"
        attempts.report(database, attempt, PendingUpdate(PROGRESS), 600)
        assert next(live) == ("progress", None, {"job_id": earlier, "progress": PROGRESS})
    attempts.fail(database, attempt, PendingUpdate(), "Too\u2028few samples.")
    later = str(queue_job(database, blobs)()["id"])
    http.delete(f"/jobs/{later}")

    resumed = {"params": {"after": start}, "headers": {"Last-Event-ID": seen}}
    with following(other, **resumed) as (position, live):
        missed = [next(live)[2] for _ in range(3)]
    assert position == seen
    assert [(sent["job_id"], sent["status"], sent["error"]) for sent in missed] == [
        (earlier, "failed", "Too\u2028few samples."),
        (later, "queued", None),
        (later, "deleted", None),
    ]
    with following(other, params={"after": "oldest"}) as (_, live):
        assert [next(live)[2]["status"] for _ in range(2)] == ["queued", "running"]

    assert other.head("/events").status_code == 200
    assert_problem(other.get("/events?after=7"), 422, "no position")
    forget_old_events(database, most=1)
    assert_problem(other.get("/events", params={"after": seen}), 410, "too old")


def test_a_filter_skips_events_but_not_their_position(serve, database, blobs):
    def heard(n_events, **only):
        with following(http, params={"after": "oldest", **only}) as (_, live):
            names = [next(live)[2]["name"] for _ in range(n_events)]
            assert next(live)[:2] == ("position", end)
        return names

    http, dataset_id = serve(), add_dataset(database, "", store_dataset(blobs), None).id
    options = Options.parse({"n_clusters": 2})
    fits = [("one", options), ("two", options)]
    group = add_group(database, Admission("", 9, tags=["a"]), dataset_id, {}, fits)
    for name, tags in [("both", ["a", "b"]), ("neither", [])]:
        add_job(database, "", dataset_id, options, max_queued=9, name=name, tags=tags)
    with following(http) as (end, _):
        assert heard(2, group=str(group.id)) == ["one", "two"]
        assert heard(1, tag=["b", "a"]) == ["both"]


def test_a_stream_has_only_its_owners_jobs_and_ends_with_its_key(serve, database, blobs):
    secret = add_key(database, "ann")
    http, ann = serve(api_keys={"b": "bob"}), {"Authorization": f"Bearer {secret}"}
    with following(http, headers=ann) as (_, live):
        queue_job(database, blobs, "bob")
        claim(database)
        own = queue_job(database, blobs, "ann")()
        _, position, queued = next(live)
        assert queued["job_id"] == str(own["id"])
        as_bob = {"Authorization": "Bearer b", "Last-Event-ID": position}
        assert_problem(http.get("/events", headers=as_bob), 410, "another owner")
        withdraw_key(database, secret.split("_")[1])
        wait_for(lambda: http.get("/jobs", headers=ann).status_code == 401, "the withdrawal")
        queue_job(database, blobs, "ann")
        assert list(live) == []
