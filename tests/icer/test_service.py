import socket

import psutil
import pytest

from tests.support.jobs import ENDLESS, queue_job
from tests.support.programs import run, running, stop, wait_until_gone
from tests.support.servers import free_port, wait_for

on_sqlite = pytest.mark.parametrize("backend", ["sqlite"])
either_program = pytest.mark.parametrize(
    "command", [["icer", "serve", "--port", "0"], ["icer", "worker"]], ids=["serve", "worker"]
)


@either_program
def test_with_a_broker_an_unmigrated_database_stops_the_start(tmp_path, command):
    outcome = run(command, tmp_path, ICER_BROKER_URL=f"redis://127.0.0.1:{free_port()}")
    assert outcome.returncode == 1
    assert "icer migrate" in outcome.stderr
    assert "Traceback" not in outcome.stderr


@on_sqlite
def test_a_worker_whose_gpu_is_absent_stops_before_it_claims(settings, database, blobs, tmp_path):
    job = queue_job(database, blobs)
    env = {"ICER_DATA_DIR": str(settings.data_dir), "CUDA_VISIBLE_DEVICES": ""}
    outcome = run(["icer", "worker"], tmp_path, ICER_DEVICE="cuda", **env)
    assert outcome.returncode == 1
    assert "CUDA" in outcome.stderr
    assert "Traceback" not in outcome.stderr
    assert job()["attempt"] == 0


def test_a_port_in_use_stops_the_start(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = run(["icer", "serve", "--port", str(taken.getsockname()[1])], tmp_path)
    assert outcome.returncode == 1
    assert "--port" in outcome.stderr


@on_sqlite
@either_program
def test_sigterm_hands_the_job_back(settings, database, blobs, tmp_path, command):
    job = queue_job(database, blobs, options=ENDLESS)
    with running(command, tmp_path, ICER_DATA_DIR=str(settings.data_dir)) as icer:
        wait_for(lambda: job()["progress"]["epoch"], "training to start")
        stop(icer)
    assert (job()["status"], job()["crashes"]) == ("queued", 0)


@on_sqlite
def test_a_killed_service_takes_its_children_with_it(settings, database, blobs, tmp_path):
    job = queue_job(database, blobs, options=ENDLESS)
    with running(
        ["icer", "serve", "--port", "0", "--data-dir", settings.data_dir], tmp_path
    ) as icer:
        wait_for(lambda: job()["progress"]["epoch"], "training to start")
        children = psutil.Process(icer.pid).children(recursive=True)
        icer.kill()
        wait_until_gone(children)
    assert len(children) >= 2
