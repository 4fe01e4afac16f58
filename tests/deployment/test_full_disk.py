"""The data folder is a small file system of its own, which the test fills."""

import shutil
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest

from harness.servers import wait_for
from harness.stack import MODES
from harness.workload import outcome, post_job, submit, succeeded
from tests.support.jobs import LONG, stored_files
from tests.support.problems import assert_problem
from tests.support.servers import cannot_run
from tests.support.stacks import log_lines, running_stack, start_and_pause


@pytest.fixture
def small_disk(tmp_path):
    """The words that run a command with a tmpfs as its data folder, and our path to that folder.

    It is mounted in a namespace of its own, which needs no root and ends with its processes.
    """
    folder = tmp_path / "data"
    folder.mkdir()
    if not shutil.which("unshare"):
        cannot_run("This test needs Linux, and unshare from util-linux.")
    script = 'mount -t tmpfs -o size=64m tmpfs "$0" && echo mounted && exec cat'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if holder.stdout.readline() != b"mounted\n":
            cannot_run("This test needs user namespaces, which this system does not allow.")
        enter = ["nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials"]
        yield enter, Path(f"/proc/{holder.pid}/root{folder}")


@contextmanager
def full(folder):
    """The checkpoints are held open, so that pruning one meanwhile frees no space."""
    filler = folder / "filler"
    with ExitStack() as held:
        for checkpoint in folder.glob("checkpoints/*"):
            with suppress(FileNotFoundError):
                held.enter_context(checkpoint.open("rb"))
        with pytest.raises(OSError, match="No space"):
            filler.write_bytes(bytes(2**26))
        yield
    filler.unlink()


@pytest.mark.parametrize("mode", MODES)
def test_a_full_disk_refuses_new_jobs_and_loses_no_accepted_one(
    request, mode, small_disk, tmp_path
):
    prefix, folder = small_disk
    with running_stack(request, mode, tmp_path, prefix) as stack:
        http, trainer = stack.http, stack.start_trainer()
        finished = submit(http, fields=LONG)
        undisturbed = outcome(http, finished)
        address, child = start_and_pause(http, trainer)
        with full(folder):
            assert_problem(post_job(http), 507, "disk is full")
            assert_problem(http.get("/readyz"), 503, "storage")
            assert outcome(http, finished) == undisturbed
            child.resume()
            wait_for(lambda: "No space" in str(log_lines(stack)), "a checkpoint to fail")
        assert outcome(http, address) == undisturbed
        succeeded(http, submit(http))
        wait_for(lambda: len(stored_files(folder)) == 3 * 4, "only data sets and results")
        assert len(http.get("/jobs").json()["jobs"]) == 3
