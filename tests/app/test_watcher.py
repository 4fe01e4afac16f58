import pytest

from icer_app.store import attempts
from icer_app.store.attempts import PendingUpdate
from tests.support.jobs import PROGRESS, claim, point, queue_job, result

pytestmark = pytest.mark.parametrize("backend", ["sqlite"])


def test_a_long_history_comes_whole_and_in_few_writes(serve, database, blobs):
    http, address = serve(), f"/jobs/{queue_job(database, blobs)()['id']}"
    points = [point(epoch) for epoch in range(1, 1001)]
    attempts.succeed(database, claim(database), PendingUpdate(PROGRESS, points), result())
    with http.stream("GET", f"{address}/events?after=3") as answer:
        writes = list(answer.iter_raw())
    lines = b"".join(writes).decode().splitlines()
    assert [line for line in lines if line.startswith("id:")] == [
        f"id: {n}" for n in range(4, 1001)
    ]
    assert [line for line in lines if line.startswith("event:")][-1] == "event: end"
    assert len(writes) < 200
