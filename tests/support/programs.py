"""The ``icer`` command as a user runs it: in a process of its own."""

import os
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

from harness.programs import Program, environment, is_healthy, local_client
from harness.servers import DEADLINE_SECONDS, free_port, wait_for
from harness.workload import handwritten, submit, succeeded
from icer_core.evidence.scores import score_labels

ROOT = Path(__file__).parents[2]


def run(command, cwd, **settings):
    """Wait for the command to exit. The only limit on its time is that of the whole test."""
    env = environment(**settings)
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, check=False)


@contextmanager
def running(command, cwd, **settings):
    """A program that, when the block ends, must stop on SIGTERM and leave no process behind."""
    with closing(Program(command, cwd, settings)) as program:
        yield program.process
        if program.alive:
            stop(program.process)


@contextmanager
def serving(cwd, icer="icer", **settings):
    """A client of ``icer serve`` on a free port, and the server's process."""
    port = free_port()
    with (
        running([icer, "serve", "--port", str(port)], cwd, **settings) as process,
        client(port, lambda: process.poll() is None) as http,
    ):
        yield http, process


def stop(process):
    children = psutil.Process(process.pid).children(recursive=True)
    process.terminate()
    assert process.wait(DEADLINE_SECONDS) == 0
    wait_until_gone(children)


def pause(process):
    process.suspend()
    wait_for(lambda: process.status() == psutil.STATUS_STOPPED, "the pause")


def pause_when(process, condition, what):
    """Let a paused process run a moment at a time, until the condition holds. It stays paused.

    So a short fit cannot end while a slow test is still asking how far it has come.
    """

    def step():
        enough, deadline = process.cpu_times().user + 0.03, time.monotonic() + 0.3
        process.resume()
        while process.cpu_times().user < enough and time.monotonic() < deadline:
            time.sleep(0.005)
        pause(process)
        return condition()

    wait_for(step, what)


def wait_until_gone(processes):
    def gone(process):
        with suppress(psutil.NoSuchProcess):
            # Its files stay open until the last thread has ended.
            return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() == 1
        return True

    wait_for(lambda: all(map(gone, processes)), "the child processes to exit")


@contextmanager
def client(port, alive):
    """An HTTP client of the gateway on ``port``, once it answers."""

    def answers():
        assert alive(), "The gateway stopped"
        return is_healthy(http)

    with local_client(port) as http:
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
