"""The embedded service, installed from a wheel and run in a folder with clashing file names."""

import os
import site
import sys
import venv
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from benchmarks.service.servers import free_port, wait_for
from tests.support.jobs import ENDLESS, npz, submit, succeeded, three_blobs
from tests.support.programs import ROOT, client, handwritten, has_loaded_torch, run, running


def output_of(command, cwd):
    outcome = run(command, cwd)
    assert outcome.returncode == 0, outcome.stderr
    return outcome.stdout.strip()


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    """A new environment with the wheel in it, which borrows its dependencies from this one."""
    folder = tmp_path_factory.mktemp("installation")
    output_of([sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT], folder)
    venv.create(folder / "venv", symlinks=True)
    python = folder / "venv" / "bin" / "python"
    pip = [sys.executable, "-m", "pip", "--python", python]
    output_of([*pip, "install", "--no-deps", "--no-index", *folder.glob("*.whl")], folder)
    # A folder named in a .pth has its own .pth files ignored, so the checkout stays out of sight.
    [packages] = folder.glob("venv/lib/*/site-packages")
    (packages / "dependencies.pth").write_text(os.linesep.join(site.getsitepackages()))
    location = output_of([python, "-c", "import app; print(app.__file__)"], folder)
    assert location.startswith(str(packages))
    return folder / "venv"


@pytest.fixture(scope="module")
def service(installation, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("project"), free_port()
    for name in ("app", "worker", "signal"):
        (folder / f"{name}.py").write_text("raise SystemExit('imported from the current folder')")
    with (
        running([installation / "bin" / "icer", "serve", "--port", str(port)], folder) as process,
        client(port, lambda: process.poll() is None) as http,
    ):
        yield SimpleNamespace(http=http, pid=process.pid)


def test_a_job_goes_from_upload_to_labels(service):
    http, arrays = service.http, three_blobs()
    arrays["mask"][10] = False
    address = submit(http, npz(arrays))
    job = succeeded(http, address)
    assert job["scores"].keys() == {"acc", "nmi", "ari"}
    assert sum("no view" in warning for warning in job["warnings"]) == 1

    labels = http.get(f"{address}/labels").json()
    assert labels["sample_ids"] == [str(i) for i in range(60)]
    assert np.flatnonzero(np.array(labels["labels"]) == -1).tolist() == [10]
    assert all(0 <= confidence <= 1 for confidence in labels["confidence"])

    contributions = http.get(f"{address}/contributions").json()
    points = http.get(f"{address}/history").json()["points"]
    assert len(points) >= 10
    assert points[-1]["shares"] == [view["share"] for view in contributions["views"]]
    assert points[-1]["imbalance"] == contributions["imbalance"] == job["progress"]["imbalance"]


def test_handwritten_is_clustered_well(service):
    address = submit(service.http, handwritten(), {"n_clusters": 10})
    assert succeeded(service.http, address)["scores"]["acc"] >= 0.80


def test_it_listens_on_loopback_only(service):
    sockets = psutil.Process(service.pid).net_connections()
    assert {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


def test_imbalance_can_be_polled_while_only_children_have_torch(service):
    """Last in the module, since its job ends only with the service."""
    address = submit(service.http, fields={**ENDLESS, "steps_per_epoch": 1})
    wait_for(lambda: service.http.get(f"{address}/history").json()["points"], "an evaluation")
    job = service.http.get(address).json()
    assert job["status"] == "running"
    assert job["progress"]["imbalance"] >= 0
    assert not has_loaded_torch(service.pid)
    assert any(has_loaded_torch(child.pid) for child in psutil.Process(service.pid).children(True))
