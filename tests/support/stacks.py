"""The service as real processes, for tests that kill them."""

import json
from contextlib import closing, contextmanager

from harness.servers import wait_for
from harness.stack import QUICK_TO_RECOVER, Stack
from harness.workload import outcome as outcome
from harness.workload import submit
from tests.support.jobs import LONG
from tests.support.programs import pause_when

MIDWAY = 20  # an epoch of LONG with checkpoints and history before it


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


def epoch_of(http, address, attempt=1):
    """How far this attempt at an unfinished job has come. It is -1 until the attempt starts."""
    job = http.get(address).json()
    assert job["finished_at"] is None, job
    return job["progress"]["epoch"] if job["attempt"] == attempt else -1


def wait_for_epoch(http, address, epoch, attempt=1):
    wait_for(lambda: epoch_of(http, address, attempt) >= epoch, f"epoch {epoch}")


def start_and_pause(http, trainer):
    """Give an idle trainer a job. Return its address, and its training process, paused midway."""
    child = trainer.training_process()
    child.suspend()
    address = submit(http, fields=LONG)
    pause_when(child, lambda: epoch_of(http, address) >= MIDWAY, "the fit to be under way")
    return address, child
