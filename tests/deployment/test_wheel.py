"""The embedded service, installed from a wheel or git, and run among clashing file names."""

import io
import os
import site
import sys
import venv
import zipfile
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pytest
from sklearn.metrics import adjusted_rand_score

from harness.generated import three_blobs
from harness.servers import wait_for
from harness.workload import QUICK, npz, submit, succeeded
from tests.support.jobs import ENDLESS
from tests.support.programs import (
    ROOT,
    handwritten_accuracy,
    has_loaded_torch,
    run,
    serving,
)


def output_of(command, cwd):
    outcome = run(command, cwd, PYTHONPATH="")
    assert outcome.returncode == 0, outcome.stderr
    return outcome.stdout.strip()


def install(source, folder):
    """The command, in a new environment that borrows its dependencies from this one."""
    venv.create(folder / "venv", symlinks=True)
    python = folder / "venv" / "bin" / "python"
    # A folder named in a .pth has its own .pth files ignored, so the checkout stays out of sight.
    [packages] = folder.glob("venv/lib/*/site-packages")
    (packages / "dependencies.pth").write_text(os.linesep.join(site.getsitepackages()))
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed"]
    output_of([python, "-m", "pip", "install", *offline, source], folder)
    location = output_of([python, "-c", "import icer_app; print(icer_app.__file__)"], folder)
    assert location.startswith(str(packages))
    return python.with_name("icer")


@contextmanager
def serving_among_clashing_names(icer, folder):
    for name in ("app", "worker", "signal"):
        (folder / f"{name}.py").write_text("raise SystemExit('imported from the current folder')")
    with serving(folder, icer, PYTHONPATH="") as (http, process):
        yield SimpleNamespace(http=http, pid=process.pid)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    output_of([sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT], folder)
    [wheel] = folder.glob("*.whl")
    return wheel


@pytest.fixture(scope="module")
def service(wheel):
    with serving_among_clashing_names(install(wheel, wheel.parent), wheel.parent) as service:
        yield service


def test_the_wheel_installs_only_names_that_begin_with_icer(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = {name.partition("/")[0] for name in archive.namelist()}
    packages = {name for name in names if not name.endswith(".dist-info")}
    assert packages == {"icer", "icer_core", "icer_app", "icer_worker"}


def test_the_last_commit_installs_from_a_git_url_and_runs_a_job(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("This is not a git checkout.")
    icer = install(f"git+{ROOT.as_uri()}", tmp_path)
    with serving_among_clashing_names(icer, tmp_path) as service:
        address = submit(service.http)
        succeeded(service.http, address)
        assert len(service.http.get(f"{address}/labels").json()["labels"]) == 60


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
    assert handwritten_accuracy(service.http) >= 0.80


def test_names_and_ids_in_tables_reach_the_results(service):
    http, arrays = service.http, three_blobs()
    ids = ["007", "=1+1", *(f"p{i}" for i in range(2, 60))]
    frames = {
        "rna": pd.DataFrame(arrays["view_0"], ids).add_prefix("gene"),
        "méthylation": pd.DataFrame(arrays["view_1"], ids).add_prefix("cg")[:9:-1],
    }
    files = [("file", (f"{name}.csv", f.to_csv(index_label="id"))) for name, f in frames.items()]
    dataset_id = http.post("/datasets", files=files).json()["id"]
    address = http.post("/jobs", data={**QUICK, "dataset_id": dataset_id}).headers["Location"]
    succeeded(http, address)

    table = pd.read_csv(io.StringIO(http.get(f"{address}/labels?format=csv").text), dtype=str)
    assert table["sample_id"].tolist() == ["007", "'=1+1", *ids[2:]]
    assert adjusted_rand_score(arrays["labels"], table["label"]) == 1
    assert http.get(f"{address}/labels").json()["sample_ids"] == ids
    names = [view["name"] for view in http.get(f"{address}/contributions").json()["views"]]
    assert names == http.get(f"{address}/history").json()["views"] == list(frames)


def test_the_tcga_tables_go_in_as_they_are_and_come_out_as_labels_by_patient(service):
    http, folder = service.http, ROOT.parent / "shared" / "formats" / "tcga-brca"
    if not folder.is_dir():
        pytest.skip("The TCGA tables are not part of the repository.")
    files = [("file", (path.name, path.read_bytes())) for path in sorted(folder.glob("*.csv"))]
    address = http.post("/jobs", files=files, data={"n_clusters": 3}).headers["Location"]
    job = succeeded(http, address)
    assert [view["n_observed"] for view in job["dataset"]["views"]] == [220, 220, 150]
    found = pd.read_csv(io.StringIO(http.get(f"{address}/labels?format=csv").text))
    both = found.merge(pd.read_csv(folder / "labels.csv"), on="sample_id", validate="1:1")
    assert len(both) == 220
    ari = adjusted_rand_score(both["subtype"], both["label"])
    assert ari == pytest.approx(job["scores"]["ari"])
    assert ari > 0.2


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
