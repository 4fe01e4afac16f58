"""The compose files, and their own commands and settings run as local processes."""

import re

import pytest

from harness.servers import wait_for
from harness.workload import submit, succeeded
from icer_app.settings import Settings
from tests.support.compose import LocalStack, compose_config
from tests.support.jobs import ENDLESS
from tests.support.programs import ROOT, client, handwritten_accuracy, has_loaded_torch, stop


@pytest.fixture(scope="module")
def services():
    return compose_config("docker-compose.yml")


@pytest.fixture(scope="module")
def up(services, postgres, redis, tmp_path_factory):
    stack = LocalStack(services, postgres.new_database(), redis, tmp_path_factory.mktemp("compose"))
    with stack.up() as started:
        yield started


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
