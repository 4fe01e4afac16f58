"""The commands and health checks of docker-compose.yml, run from the Dockerfile's image."""

import io

import pandas as pd
import psutil
import pytest
from sklearn.metrics import adjusted_rand_score

from harness.generated import three_blobs
from harness.servers import DEADLINE_SECONDS, wait_for
from harness.workload import QUICK, submit, succeeded
from tests.support.compose import LocalStack, compose_config
from tests.support.image import built_container
from tests.support.jobs import ENDLESS

ARRAYS = three_blobs()
IDS = [f"{i:03}" for i in range(60)]


def command_in(buildah):
    processes = psutil.Process(buildah.pid).children(recursive=True)
    [command] = [process for process in processes if process.name() == "icer"]
    return command


def stop(buildah):
    """SIGTERM for the command itself, as Docker sends it. buildah would pass it on as SIGKILL."""
    command_in(buildah).terminate()
    assert buildah.wait(DEADLINE_SECONDS) == 0


@pytest.fixture(scope="module")
def up(postgres, redis, tmp_path_factory):
    services, folder = compose_config("docker-compose.yml"), tmp_path_factory.mktemp("image")
    with (
        built_container(folder) as container,
        LocalStack(services, postgres.new_database(), redis, folder, container).up() as started,
    ):
        yield started
        for server in (started.worker, started.gateway):
            if server.poll() is None:
                stop(server)


@pytest.fixture(scope="module")
def tables():
    frames = {"rna": ARRAYS["view_0"], "蛋白": ARRAYS["view_1"]}
    return [
        ("file", (f"{name}.csv", pd.DataFrame(x, IDS).add_prefix(name).to_csv(index_label="id")))
        for name, x in frames.items()
    ]


@pytest.fixture(scope="module")
def job(up, tables):
    address = up.http.post("/jobs", files=tables, data=QUICK).raise_for_status().headers["Location"]
    succeeded(up.http, address)
    return address


def output_in(up, *command):
    outcome = up.stack.run("gateway", command)
    assert outcome.returncode == 0, outcome.stderr
    return outcome.stdout


def test_a_job_goes_from_upload_to_labels(up, job):
    table = pd.read_csv(io.StringIO(up.http.get(f"{job}/labels?format=csv").text), dtype=str)
    assert table["sample_id"].tolist() == IDS
    assert adjusted_rand_score(ARRAYS["labels"], table["label"]) == 1


def test_the_page_the_report_and_a_figure_in_chinese_are_served(up, job):
    for path in ("/", "/static/page/main.js", "/docs", f"{job}/report"):
        assert up.http.get(path).status_code == 200, path
    assert b"WenQuanYi" in up.http.get(f"{job}/figures/shares?format=pdf").content


def test_the_servers_run_as_the_images_user(up):
    assert output_in(up, "id", "--user", "--name") == "icer\n"
    for server in (up.gateway, up.worker):
        assert command_in(server).uids().effective == 10001


def test_it_has_the_extras_and_none_of_the_build_hosts_configuration(up):
    output_in(up, "python", "-c", "import anndata, matio, mudata")
    output_in(up, "pip", "check")
    assert "global." not in output_in(up, "pip", "config", "list")
    assert "Acquire::https" not in output_in(up, "apt-config", "dump")


def test_both_are_healthy_until_the_worker_hands_its_job_back_on_sigterm(up):
    """Last in the module, since it stops the worker."""
    address = submit(up.http, fields=ENDLESS)
    wait_for(lambda: up.http.get(address).json()["progress"]["epoch"], "training to start")
    assert up.stack.healthy("gateway")
    assert up.stack.healthy("worker")
    stop(up.worker)
    assert up.http.get(address).json()["status"] == "queued"
    assert not up.stack.healthy("worker")
