"""Upload once, sweep K and the seed, follow the 20 jobs on one stream, and read one table.

It needs nothing of ICER's but a running service. In this file's folder:

    pip install openapi-python-client
    openapi-python-client generate --url http://localhost:8000/openapi.json \
        --meta none --output-path icer_client
    python generated_client.py http://localhost:8000 mrna.csv protein.csv

If the service has keys, set ICER_API_KEY.
"""

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import httpx
from icer_client import Client
from icer_client.api.datasets import add_dataset
from icer_client.api.groups import get_group_table, submit_group
from icer_client.models import DatasetForm, Grid, Group, GroupRequest, Problem, StatusEvent
from icer_client.types import File


def sweep(client: Client, paths: list[Path], **options: Any) -> None:
    with ExitStack() as stack:
        files = [File(stack.enter_context(path.open("rb")), path.name) for path in paths]
        dataset = accepted(add_dataset.sync(client=client, body=DatasetForm(file=files)))

    grid = Grid(n_clusters=[2, 3, 4, 5], seed=[0, 1, 2, 3, 4])
    request = GroupRequest(dataset_id=dataset.id, grid=grid, **options)
    group = accepted(submit_group.sync(client=client, body=request))

    unfinished = {str(job_id) for job_id in group.jobs}
    for change in changes(client, group):
        print(f"{change.name}: {change.status}")
        if change.status not in ("queued", "running"):
            unfinished.discard(change.job_id)
        if not unfinished:
            break

    print("\nK seed stability agreement")
    for row in accepted(get_group_table.sync(str(group.id), client=client)).rows:
        print(row.options.n_clusters, row.options.seed, row.stability, row.seed_agreement)


def changes(client: Client, group: Group) -> Iterator[StatusEvent]:
    """Every change of the group's jobs, once, however often the connection drops."""
    query = {"group": str(group.id), "after": "oldest"}
    while True:
        stream = client.get_httpx_client().stream("GET", "/events", params=query)
        with suppress(httpx.TransportError), stream as answer:
            for event in events(answer.raise_for_status()):
                query["after"] = event.get("id", query["after"])
                if event.get("event") == "status":
                    yield StatusEvent.from_dict(json.loads(event["data"]))
        time.sleep(1)


def events(answer: httpx.Response) -> Iterator[dict[str, str]]:
    """The fields of each server-sent event. An empty line ends it."""
    fields: dict[str, str] = {}
    for line in answer.iter_lines():
        if line:
            name, _, value = line.partition(": ")
            fields[name] = value
        else:
            yield fields
            fields = {}


def accepted(answer: Any) -> Any:
    if isinstance(answer, Problem):
        sys.exit(answer.detail)
    return answer


if __name__ == "__main__":
    key = os.environ.get("ICER_API_KEY")
    with Client(sys.argv[1], headers={"Authorization": f"Bearer {key}"} if key else {}) as client:
        sweep(client, [*map(Path, sys.argv[2:])])
