"""The compose files, and their own commands and settings run as local processes."""

import json
import re
import shutil
import subprocess
from types import SimpleNamespace

import pytest

from harness.servers import free_port, wait_for
from harness.workload import submit, succeeded
from icer_app.settings import Settings
from tests.support.jobs import ENDLESS
from tests.support.programs import (
    ROOT,
    client,
    handwritten_accuracy,
    has_loaded_torch,
    run,
    running,
    stop,
)
from tests.support.servers import cannot_run


def compose_config(*files, **variables):
    """The services as Compose resolves them, which needs no Docker engine."""
    for compose in (["docker-compose"], ["docker", "compose"]):
        if shutil.which(compose[0]):
            version = subprocess.run([*compose, "version"], capture_output=True, check=False)
            if version.stdout.startswith(b"Docker Compose"):  # version 1 spells it otherwise
                break
    else:
        cannot_run("Install Docker Compose 2: micromamba install -c conda-forge docker-compose")
    flags = ["--env-file=/dev/null", *(f"--file={file}" for file in files)]
    variables["POSTGRES_PASSWORD"] = ""
    outcome = run([*compose, *flags, "config", "--format=json"], ROOT, **variables)
    assert (outcome.returncode, outcome.stderr) == (0, "")
    return json.loads(outcome.stdout)["services"]


@pytest.fixture(scope="module")
def services():
    return compose_config("docker-compose.yml")


class LocalStack:
    """Runs a service as its container would, with local addresses for the containers' own."""

    def __init__(self, services, database_url, redis, folder):
        self._services, self._folder = services, folder
        self.port = free_port()
        login = "{POSTGRES_USER}:{POSTGRES_PASSWORD}@postgres:5432/{POSTGRES_DB}"
        self._local = {
            "postgresql://" + login.format(**services["postgres"]["environment"]): database_url,
            "redis://redis:6379/0": redis.url,
            services["gateway"]["volumes"][0]["target"]: str(folder / "data"),
            "0.0.0.0": "127.0.0.1",
        }

    def run(self, name, command=None):
        command = command or self._services[name]["command"]
        return run(self._command(command), self._folder, **self._environment(name))

    def healthy(self, name):
        kind, *command = self._services[name]["healthcheck"]["test"]
        assert kind == "CMD"
        return self.run(name, command).returncode == 0

    def running(self, name):
        command = self._command(self._services[name]["command"])
        return running(command, self._folder, **self._environment(name))

    def _command(self, words):
        port = str(self._services["gateway"]["ports"][0]["target"])
        return [self._local.get(word, word).replace(port, str(self.port)) for word in words]

    def _environment(self, name):
        given = self._services[name]["environment"].items()
        return {key: self._local[value] for key, value in given if value is not None}


@pytest.fixture(scope="module")
def up(services, postgres, redis, tmp_path_factory):
    stack = LocalStack(services, postgres.new_database(), redis, tmp_path_factory.mktemp("compose"))
    migration = stack.run("migrate")
    assert migration.returncode == 0, migration.stderr
    with (
        stack.running("gateway") as gateway,
        stack.running("worker") as worker,
        client(stack.port, lambda: gateway.poll() is None) as http,
    ):
        yield SimpleNamespace(stack=stack, http=http, gateway=gateway, worker=worker)


def test_only_the_gateway_is_published_and_only_on_loopback(services):
    published = {name: s["ports"] for name, s in services.items() if "ports" in s}
    assert published.keys() == {"gateway"}
    assert [port["host_ip"] for port in published["gateway"]] == ["127.0.0.1"]


def test_on_another_address_the_gateway_starts_only_once_there_is_a_key(postgres, redis, tmp_path):
    services = compose_config("docker-compose.yml", ICER_ADDRESS="0.0.0.0")
    stack = LocalStack(services, postgres.new_database(), redis, tmp_path)
    assert stack.run("migrate").returncode == 0
    refused = stack.run("gateway")
    assert refused.returncode == 1
    assert "With no keys, anyone who can reach 0.0.0.0" in refused.stderr
    secret = stack.run("migrate", ["icer", "keys", "add", "ann"]).stdout.strip()
    with (
        stack.running("gateway") as gateway,
        client(stack.port, lambda: gateway.poll() is None) as http,
    ):
        assert http.get("/jobs", headers={"Host": "localhost"}).status_code == 401
        assert http.get("/jobs", headers={"Authorization": f"Bearer {secret}"}).status_code == 200


def test_the_servers_share_their_files_and_wait_for_the_migration(services):
    assert services["gateway"]["volumes"] == services["worker"]["volumes"]
    assert services["migrate"]["depends_on"]["postgres"]["condition"] == "service_healthy"
    for name in ("gateway", "worker"):
        migration = services[name]["depends_on"]["migrate"]
        assert migration["condition"] == "service_completed_successfully"
        assert services[name]["init"]


def test_every_setting_reaches_the_containers(services):
    ours = {f"ICER_{name.upper()}" for name in Settings.model_fields}
    of_s3 = {"AWS_REQUEST_CHECKSUM_CALCULATION", "AWS_RESPONSE_CHECKSUM_VALIDATION"}
    for name in ("gateway", "worker"):
        assert services[name]["environment"].keys() >= ours | of_s3


def test_only_the_override_asks_for_a_gpu(services):
    worker = compose_config("docker-compose.yml", "docker-compose.gpu.yml")["worker"]
    assert "deploy" not in services["worker"]
    assert worker["deploy"]["resources"]["reservations"]["devices"][0]["capabilities"] == ["gpu"]
    assert worker["environment"] == services["worker"]["environment"] | {"ICER_DEVICE": "cuda"}
    assert worker["build"]["args"]
    for argument in worker["build"]["args"]:
        assert f"ARG {argument}=" in (ROOT / "Dockerfile").read_text()


def test_the_manuals_file_for_two_gpus_gives_each_a_worker_of_its_own(tmp_path):
    [text] = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/deployment.md").read_text(), re.DOTALL)
    (tmp_path / "gpus.yml").write_text(text)
    services = compose_config("docker-compose.yml", "docker-compose.gpu.yml", tmp_path / "gpus.yml")
    first, second = services["worker"], services["worker-1"]
    for number, worker in enumerate((first, second)):
        [device] = worker.pop("deploy")["resources"]["reservations"]["devices"]
        assert device["device_ids"] == [str(number)]
    assert first == second


def test_a_job_runs_with_torch_in_neither_gateway_nor_supervisor(up):
    address = submit(up.http)
    succeeded(up.http, address)
    assert len(up.http.get(f"{address}/labels").json()["labels"]) == 60
    assert not has_loaded_torch(up.gateway.pid)
    assert not has_loaded_torch(up.worker.pid)


def test_handwritten_is_clustered_well(up):
    assert handwritten_accuracy(up.http) >= 0.80


def test_a_busy_worker_is_healthy_and_hands_its_job_back_on_sigterm(up):
    """Last in the module, since it stops the worker."""
    address = submit(up.http, fields=ENDLESS)
    wait_for(lambda: up.http.get(address).json()["progress"]["epoch"], "training to start")
    assert up.stack.healthy("gateway")
    assert up.stack.healthy("worker")
    stop(up.worker)
    assert up.http.get(address).json()["status"] == "queued"
    assert not up.stack.healthy("worker")
