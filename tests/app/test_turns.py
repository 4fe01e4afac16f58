import os
import re
from contextlib import ExitStack

from harness.flooding import send_only
from harness.servers import wait_for
from icer_app.store import attempts
from icer_app.store.attempts import PendingUpdate
from icer_app.store.keys import result_key
from icer_app.turns import THREADS_PER_OWNER
from tests.support.jobs import claim, queue_job, result
from tests.support.servers import on_sqlite

FLOOD = 60  # more than the gateway has threads
COUNT = re.compile(r'requests_total.*/(?:findings|report)",status="(\d+)"} (\d+)')


@on_sqlite
def test_one_owners_downloads_hold_up_nobody_and_end_when_their_clients_go(
    serve, settings, database, blobs
):
    """The flood asks for a file that is a FIFO, and so waits until the test closes that."""
    http, jobs = serve(api_keys={"a": "ann", "m": "mal"}), {}
    http.headers["Authorization"] = "Bearer a"
    for owner in ("ann", "mal"):
        jobs[owner] = queue_job(database, blobs, owner)()["id"]
        attempts.succeed(database, attempt := claim(database), PendingUpdate(), result())
    os.mkfifo(fifo := settings.data_dir / result_key(attempt.stem, "findings.json"))

    def answered(*statuses):
        counts = COUNT.findall(http.get("/metrics").text)
        return sum(int(n) for status, n in counts if int(status) in statuses)

    with fifo.open("r+b", buffering=0):
        with ExitStack() as clients:
            for route in ("findings", "report") * (FLOOD // 2):
                path, mal = f"/jobs/{jobs['mal']}/{route}", {"Authorization": "Bearer m"}
                clients.enter_context(send_only(http, "GET", path, headers=mal))
            for route in ("", "/labels", "/history", "/contributions"):
                assert http.get(f"/jobs/{jobs['ann']}{route}").is_success
        assert http.get("/jobs").is_success  # by now the gateway has seen the clients go
        fifo.unlink()
    wait_for(lambda: answered(400, 404, 500) == FLOOD, "the flood to end")
    assert answered(400) >= FLOOD - THREADS_PER_OWNER
