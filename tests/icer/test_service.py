import shutil
import socket

import pytest
from click.testing import CliRunner

from harness.servers import free_port, wait_for
from icer.cli import main
from icer_app.settings import SetupError
from icer_app.store.installation import bind
from tests.support.jobs import ENDLESS, queue_job, stored_files
from tests.support.programs import ROOT, run, running, serving, stop
from tests.support.servers import on_sqlite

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


@pytest.mark.parametrize(
    ("flags", "env", "is_refused"),
    [
        ("--host 0.0.0.0", {}, True),
        ("--host ::", {"ICER_API_KEYS": ""}, True),
        ("--host 0.0.0.0", {"ICER_KEYLESS_HOSTS": "localhost,127.0.0.1"}, True),
        ("--host 0.0.0.0 --published-on 192.0.2.1", {}, True),
        ("--host 0.0.0.0 --published-on 127.0.0.1", {}, False),
        ("--host 0.0.0.0 --published-on [::1]", {}, False),
        ("--host 0.0.0.0", {"ICER_KEYLESS_HOSTS": "icer.lan"}, False),
        ("--host 0.0.0.0", {"ICER_API_KEYS": "ann:secret"}, False),
    ],
)
def test_with_no_keys_another_address_takes_an_explicit_setting(
    tmp_path, monkeypatch, flags, env, is_refused
):
    def stop_before_listening(*_):
        raise SetupError("It would listen")

    monkeypatch.setattr("icer.service._check_address", stop_before_listening)
    env = env | {"ICER_DATA_DIR": str(tmp_path)}
    outcome = CliRunner().invoke(main, ["serve", *flags.split()], env=env)
    assert ("With no keys" if is_refused else "It would listen") in outcome.stderr


@on_sqlite
def test_the_first_start_with_keys_in_the_settings_hands_over_the_keyless_jobs(
    settings, database, blobs, tmp_path
):
    job_id = queue_job(database, blobs)()["id"]
    env = {"ICER_DATA_DIR": str(settings.data_dir), "ICER_API_KEYS": "zoe:z,ann:a"}
    env["ICER_BROKER_URL"] = f"redis://127.0.0.1:{free_port()}"  # so that no worker starts
    with serving(tmp_path, **env) as (http, _):
        answer = http.get(f"/jobs/{job_id}", headers={"Authorization": "Bearer z"})
    assert answer.json()["owner"] == "zoe"


@on_sqlite
def test_with_no_broker_a_worker_polls_and_hands_back_on_sigterm(
    settings, database, blobs, tmp_path
):
    job = queue_job(database, blobs, options=ENDLESS)
    with running(["icer", "worker"], tmp_path, ICER_DATA_DIR=str(settings.data_dir)) as icer:
        wait_for(lambda: job()["progress"]["epoch"], "training to start")
        stop(icer)
    assert (job()["status"], job()["crashes"]) == ("queued", 0)


def test_without_its_database_url_a_folder_is_refused_until_it_is_adopted(tmp_path):
    folder = shutil.copytree(ROOT / "tests/releases/0.1.0/postgres", tmp_path / "icer-data")
    before = stored_files(folder)
    outcome = run(["icer", "serve", "--port", "0"], tmp_path, ICER_ORPHAN_SECONDS="1")
    assert outcome.returncode == 1
    assert outcome.stderr.startswith(f"Error: The storage at {folder} holds files")
    assert not (folder / "icer.db").exists()

    outcome = run(["icer", "adopt"], tmp_path)
    assert "not in the database: 5. Their files are kept." in outcome.stdout
    assert stored_files(folder) == before


@either_program
@pytest.mark.parametrize("backend", ["postgres"])
def test_a_wrong_folder_stops_the_start(settings, database, blobs, tmp_path, command):
    job = queue_job(database, blobs)
    bind(database, blobs)
    url = settings.database_url.replace("icer@", "icer:hunter2@")
    outcome = run(command, tmp_path, ICER_DATABASE_URL=url)
    assert outcome.returncode == 1
    assert outcome.stderr.startswith("Error: The storage at")
    assert "ICER_DATA_DIR" in outcome.stderr
    assert "hunter2" not in outcome.stderr
    assert job()["attempt"] == 0
