"""The service as real processes, for tests that kill them."""

import json
from contextlib import closing, contextmanager

from harness.servers import wait_for
from harness.stack import Stack
from harness.workload import succeeded

QUICK_TO_RECOVER = {
    "ICER_LEASE_SECONDS": "5",
    "ICER_CHECKPOINT_SECONDS": "0.1",
    "ICER_HELPER_PROCESSES": "1",
}


@contextmanager
def running_stack(request, mode, folder, prefix=(), **settings):
    if mode == "distributed":
        if "ICER_DATABASE_URL" not in settings:
            settings["ICER_DATABASE_URL"] = request.getfixturevalue("postgres").new_database()
        settings["ICER_BROKER_URL"] = request.getfixturevalue("redis").url
    with closing(Stack(folder, prefix, **QUICK_TO_RECOVER | settings)) as stack:
        yield stack


def log_lines(stack, **fields):
    """The lines that have these fields. Every line must be JSON."""
    lines = map(json.loads, stack.log.read_text().split("\n")[:-1])
    return [line for line in lines if fields.items() <= line.items()]


def wait_for_epoch(http, address, epoch, attempt=1):
    def reached():
        job = http.get(address).json()
        assert job["finished_at"] is None, job
        return job["attempt"] == attempt and job["progress"]["epoch"] >= epoch

    wait_for(reached, f"attempt {attempt} to reach epoch {epoch}")


def outcome(http, address):
    """All that a job found, once it has succeeded."""
    succeeded(http, address)
    parts = ("labels", "contributions", "history")
    return {part: http.get(f"{address}/{part}").raise_for_status().json() for part in parts}
