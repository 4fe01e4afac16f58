"""The ``icer`` command as a user runs it: in a process of its own."""

import os
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import numpy as np
import psutil
import pytest

from harness.servers import DEADLINE_SECONDS, wait_for
from harness.stack import environment
from harness.workload import handwritten, submit, succeeded
from icer_core.answers.scores import score_labels

ROOT = Path(__file__).parents[2]


def run(command, cwd, **settings):
    return subprocess.run(
        command,
        cwd=cwd,
        env=environment(**settings),
        capture_output=True,
        text=True,
        timeout=DEADLINE_SECONDS,
        check=False,
    )


@contextmanager
def running(command, cwd, **settings):
    """A program that, when the block ends, must stop on SIGTERM and leave no process behind."""
    process = subprocess.Popen(command, cwd=cwd, env=environment(**settings))
    try:
        yield process
        if process.poll() is None:
            stop(process)
    finally:
        process.kill()
        process.wait()


def stop(process):
    children = psutil.Process(process.pid).children(recursive=True)
    process.terminate()
    assert process.wait(DEADLINE_SECONDS) == 0
    wait_until_gone(children)


def wait_until_gone(processes):
    def gone(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() == psutil.STATUS_ZOMBIE
        return True

    wait_for(lambda: all(map(gone, processes)), "the child processes to exit")


@contextmanager
def client(port, alive):
    """An HTTP client of the gateway on ``port``, once it answers."""

    def answers():
        assert alive(), "The gateway stopped"
        with suppress(httpx.ConnectError):
            return http.get("/healthz").is_success

    limits = httpx.Limits(keepalive_expiry=2)  # sooner than the server's 5 s
    url = f"http://127.0.0.1:{port}"
    with httpx.Client(
        base_url=url, timeout=DEADLINE_SECONDS, trust_env=False, limits=limits
    ) as http:
        wait_for(answers, "the gateway to start")
        yield http


def has_loaded_torch(pid):
    if sys.platform != "linux":
        pytest.skip("Only Linux lists a process's libraries.")
    return "libtorch" in Path(f"/proc/{pid}/maps").read_text()


def handwritten_accuracy(http):
    """ACC on the Handwritten benchmark, whose labels the service never sees."""
    folder = Path(os.environ.get("BENCHMARK_DATA", ROOT.parent / "shared" / "benchmarks"))
    if not (folder / "handwritten.npz").exists():
        pytest.skip("Set BENCHMARK_DATA to the folder with handwritten.npz and masks.npz.")
    content, truth = handwritten(folder)
    address = submit(http, content, {"n_clusters": 10})
    succeeded(http, address)
    return score_labels(truth, np.array(http.get(f"{address}/labels").json()["labels"]))["acc"]
