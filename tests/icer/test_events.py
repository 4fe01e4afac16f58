"""An edit that only names clusters makes an event, and needs no training."""

import json
from itertools import islice

import pytest

from icer import Client, ServiceError
from icer.events import Event, parse_events
from tests.support.dropping_proxy import dropping_proxy
from tests.support.live import KEY, OTHERS_KEY


def test_events_are_parsed_wherever_the_chunks_end_and_a_cut_one_is_dropped():
    name = "a\u2028b\x85ü"
    stream = (
        f': ping\n\nevent: status\r\ndata: {{"name":\r\ndata: "{name}"}}\r\nid: 7\r\n\r\n'
        "event: progress\ndata: {}\n\nevent: status\ndata: {}\nid: 8\n"
    ).encode()
    for size in (1, 7, len(stream)):
        chunks = [stream[start : start + size] for start in range(0, len(stream), size)]
        expected = [Event("status", {"name": name}, "7"), Event("progress", {}, "7")]
        assert list(parse_events(chunks)) == expected


def test_a_stream_that_keeps_dropping_gives_each_event_once(live, client):
    parent, names = client.job(live.job_id), [f"edit\u2028{number}" for number in range(3)]
    with (
        dropping_proxy(live, b"event: status") as (url, requests),
        Client(url, KEY) as proxied,
        proxied.events(timeout=120) as events,
    ):
        jobs = [parent.edit(names={0: "T"}, name=name) for name in names]
        own = (event for event in events if event["job_id"] in {job.id for job in jobs})
        seen = [next(own) for _ in jobs]
        for job in jobs:
            job.delete()
        seen += islice(own, len(jobs))
    changes = [(job.id, status) for status in ("succeeded", "deleted") for job in jobs]
    assert [(event["job_id"], event["status"]) for event in seen] == changes
    assert [event["name"] for event in seen[:3]] == names
    assert len(requests) >= len(changes)

    assert events.position == seen[-1]["position"]
    with client.events(seen[-2]["position"], timeout=120) as later:
        assert next(later) == seen[-1]


def test_a_jobs_own_stream_resumes_with_no_point_twice(live, client):
    epochs = client.job(live.job_id).history().index.tolist()
    with dropping_proxy(live, b"event: point") as (url, requests), Client(url, KEY) as proxied:
        first = [*islice(proxied.job(live.job_id).events(), 3)]
    assert [event["epoch"] for event in first] == epochs[:3]
    assert len(requests) > 3

    *points, end = client.job(live.job_id).events()
    assert [point["epoch"] for point in points] == epochs
    assert (end["event"], end["status"]) == ("end", "succeeded")


def test_a_silent_stream_times_out_and_a_foreign_position_is_refused(live, client):
    client.job(live.job_id).edit(names={0: "T"}).delete()
    with client.events(tags="unused") as events:
        position = events.position
    with Client(live.url, OTHERS_KEY) as other:
        with other.events(tags="unused", timeout=0.2) as events, pytest.raises(TimeoutError):
            next(events)
        with pytest.raises(ServiceError) as refusal:
            other.events(position)
    assert refusal.value.status == 410


def test_the_command_prints_events_until_it_is_interrupted(icer, live, client, monkeypatch):
    with client.events() as events:
        start = events.position
    job = client.job(live.job_id).edit(names={0: "T"}, name="\x9b2J")
    printed = []

    def echo(line, err=False):
        if printed and not err and job.id in printed[-1]:
            raise KeyboardInterrupt  # as if the user had pressed Ctrl-C
        printed.append(line)

    second = job.edit(names={0: "B"})
    monkeypatch.setattr("click.echo", echo)
    try:
        assert icer("events", "--after", start).exit_code == 130
        assert printed[-2].split()[2:] == [job.id, "succeeded", "edit", r"\x9b2J"]
        printed.clear()
        icer("events", "--after", start, "--json")
        assert printed[-1].endswith(f"--after {json.loads(printed[-2])['position']}")
    finally:
        job.delete()
        second.delete()
