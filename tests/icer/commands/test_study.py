"""Survival, figures and annotated files are the same over HTTP, in the client and as commands."""

import io
import json
from pathlib import Path
from xml.etree import ElementTree

import anndata
import mudata
import numpy as np
import pandas as pd
import pytest
from lifelines.statistics import multivariate_logrank_test
from PIL import Image

from harness.workload import QUICK, succeeded
from icer import Client
from icer_core import IcerWarning, InputError
from tests.support.cells import assert_whole, rich_cells
from tests.support.cohort import SURVIVAL, clinic
from tests.support.live import KEY, OTHERS_KEY, SAMPLE_IDS, as_files, frames
from tests.support.problems import assert_problem

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")  # mudata's, of its next version
CLINIC = clinic(SAMPLE_IDS)


@pytest.fixture(scope="module")
def job(live):
    files = as_files(frames()) + as_files({"clinic": CLINIC}, "annotations")
    dataset = live.http.post("/datasets", files=files).json()
    fields = QUICK | SURVIVAL | {"dataset_id": dataset["id"], "name": 'Étude "2"/b'}
    info = succeeded(live.http, live.http.post("/jobs", data=fields).headers["Location"])
    with Client(live.url, KEY) as client:
        yield (job := client.job(info["id"]))
        job.delete()
    live.http.delete(f"/datasets/{dataset['id']}")


def test_survival_is_the_same_everywhere(live, job, icer):
    found, address = job.survival(), f"/jobs/{job.id}/survival"
    test = multivariate_logrank_test(
        CLINIC.OS_MONTHS, job.labels().label, CLINIC.OS_STATUS == "1:DECEASED"
    )
    assert found["p_value"] == pytest.approx(test.p_value)
    assert job.associations().annotation.tolist() in (["age", "stage"], ["stage", "age"])
    assert f"log-rank p = {test.p_value:.2g}" in icer("survival", job.id).stdout
    icer("status", job.id, "--out=results")
    assert (
        Path("results/survival.csv").read_bytes() == live.http.get(f"{address}?format=csv").content
    )
    assert json.loads(icer("survival", "results", "--json").stdout) == found

    adjusted = job.survival(covariates=["age", "stage"], reference=2)
    assert (adjusted["reference"], len(adjusted["covariate_ratios"])) == (2, 2)
    CLINIC[::-1].to_csv("clinic.csv")
    flags = "--time=OS_MONTHS --event=OS_STATUS --covariate=age --covariate=stage --reference=2"
    for source in ([job.id], ["results", "clinic.csv"]):
        assert json.loads(icer("survival", *source, *flags.split(), "--json").stdout) == adjusted
    assert_problem(live.http.get(f"{address}?event=stage"), 422, "'stage'", "unclear")
    assert_problem(live.http.get(f"{live.address}/survival"), 409, "survival_time_from")
    assert_problem(live.http.get(f"{live.address}/survival?time=batch"), 422, "both")


def test_the_figures_come_from_the_service_the_client_and_a_folder(live, job, icer):
    icer("status", job.id, "--out=results")
    for name, text in {"heat-map": "=gene()", "survival": "OS_MONTHS", "shares": "rna"}.items():
        assert icer("figure", job.id, name).exit_code == 0
        assert text in ElementTree.parse(f"{name}.svg").getroot().itertext()
        figure = getattr(job, f"plot_{name.replace('-', '_')}")()
        assert text in {own.get_text() for own in figure.findobj(lambda x: hasattr(x, "get_text"))}
    icer("figure", "results", "map", "--colour-by=stage", "--out=map.png")
    served = live.http.get(f"/jobs/{job.id}/figures/map?format=png&colour_by=stage")
    with Image.open("map.png") as local, Image.open(io.BytesIO(served.content)) as remote:
        assert (local.size, round(local.info["dpi"][0])) == (remote.size, 300)
    assert served.headers["Content-Disposition"] == (
        f'attachment; filename="tude-2-b-map-{job.id}.png"; '
        f"filename*=UTF-8''%C3%89tude-2-b-map-{job.id}.png"
    )
    assert "Choose from 'cluster'" in icer("figure", job.id, "map", "--colour-by=x").stderr
    assert ".svg, .png or .pdf" in icer("figure", "results", "map", "--out=map.gif").stderr


def test_the_answers_go_into_anndata_by_id(job):
    data = anndata.AnnData(obs=pd.DataFrame(index=["stranger", *SAMPLE_IDS[::-1]]))
    with pytest.warns(IcerWarning, match="1 of the 61 samples have no cluster"):
        job.annotate(data)
    assert data.obs.icer_cluster[:0:-1].astype(int).tolist() == job.labels().label.tolist()
    np.testing.assert_array_equal(data.obsm["X_icer_map"][:0:-1], job.projection())
    assert np.isnan(data.obsm["X_icer"][0]).all()


def test_a_job_annotates_a_copy_of_the_users_file_and_refuses_a_subset(job, icer):
    (cells := rich_cells(frames()["rna"][::-1])).write_h5ad("cells.h5ad")
    assert icer("annotate", job.id, "cells.h5ad", "--out=new.h5ad").exit_code == 0
    assert_whole(found := anndata.read_h5ad("new.h5ad"), cells)
    assert found.obs.icer_cluster[::-1].astype(int).tolist() == job.labels().label.tolist()
    with pytest.raises(InputError, match="not replaced"):
        job.save_annotated("cells.h5ad")
    with pytest.raises(InputError, match=r"\.copy\(\)"):
        job.annotate(mudata.MuData({"rna": cells})[:30])


def test_booleans_stay_booleans_on_their_way_through_the_service(live, tmp_path):
    cells = rich_cells(frames()["rna"])
    with Client(live.url, KEY) as client:
        job = client.submit({"rna": cells}, **QUICK).wait(progress=False)
        job.save_annotated(tmp_path / "served.h5ad")
        job.delete()
    passed = anndata.read_h5ad(tmp_path / "served.h5ad").obs.passed
    np.testing.assert_array_equal(passed, cells.obs.passed, strict=True)


def test_known_labels_name_the_clusters_everywhere_and_are_not_scored(live, icer):
    truth = pd.Series(["=T", "B", "NK"] * 20, SAMPLE_IDS, name="label").rename_axis("sample_id")
    told = pd.DataFrame({"type": truth.where(np.arange(60) < 30), "run": [*"pppqqq"] * 10})
    truth[:15] = "wrong"
    files = as_files(frames()) + as_files({"cells": told}, "annotations")
    files += as_files({"truth": truth}, "labels")
    fields = QUICK | {"known_labels_from": "type", "batch_from": "run"}
    info = succeeded(
        live.http, live.http.post("/jobs", files=files, data=fields).headers["Location"]
    )
    assert (info["scores"]["acc"], [w for w in info["warnings"] if "follow" in w]) == (1, [])
    with Client(live.url, KEY) as client:
        job, names = client.job(info["id"]), ["=T", "B", "NK"] * 20
        assert job.labels().name.tolist() == names
        assert sorted(job.clusters().name) == sorted({*job.markers().name}) == sorted(names[:3])
        summary = icer("status", job.id, "--out=results").stdout
        for text in ("batches in 'run'", "30 known labels", " (NK) ", "with no known label: ACC 1"):
            assert text in summary
        served = live.http.get(f"/jobs/{job.id}/labels?format=csv").content
        assert Path("results/labels.csv").read_bytes() == served
        assert served.splitlines()[1].endswith(b",'=T")
        with pytest.warns(IcerWarning, match="batch"):
            assert job.predict(frames()).name.tolist() == names
        job.delete()


def test_samples_are_searched_with_the_exact_id_first(live, job):
    def search(text, **more):
        found = live.http.get(f"/jobs/{job.id}/samples", params={"search": text, **more}).json()
        return [sample["sample_id"] for sample in found["samples"]], found["more"]

    assert search("S4", limit=3) == (["s4", "s40", "s41"], True)
    assert search("%") == search("s_") == search("\0") == ([], False)


def test_only_the_owner_names_a_data_set_and_lists_its_jobs(live, job):
    own = job.info["dataset_id"]
    stranger = {"Authorization": f"Bearer {OTHERS_KEY}"}
    assert live.http.patch(f"/datasets/{own}", json={"name": "Trial"}).json()["name"] == "Trial"
    assert_problem(live.http.patch(f"/datasets/{own}", json={"name": "a\nb"}), 422, "name")
    assert_problem(live.http.patch(f"/datasets/{own}", json={"name": "x"}, headers=stranger), 404)
    assert [j["id"] for j in live.http.get(f"/jobs?dataset_id={own}").json()["jobs"]] == [job.id]
    assert live.http.get(f"/jobs?dataset_id={own}", headers=stranger).json()["jobs"] == []


def test_an_annotated_file_has_the_views_while_the_data_set_exists(live, job, icer):
    labels, tables = job.labels().label.astype(str).tolist(), frames()
    for name in ("a.h5ad", "a.h5mu"):
        assert icer("annotate", job.id, f"--out={name}").exit_code == 0
    joined, modalities = anndata.read_h5ad("a.h5ad"), mudata.read_h5mu("a.h5mu")
    np.testing.assert_allclose(joined.X, tables["rna"].join(tables["@protein"]), rtol=1e-6)
    np.testing.assert_allclose(modalities["@protein"].X, tables["@protein"], rtol=1e-6)
    for data in (joined, modalities):
        assert data.obs.icer_cluster.tolist() == labels
        assert data.obs.stage.tolist() == CLINIC.stage.tolist()
        np.testing.assert_array_equal(data.obsm["X_icer"], job.embedding())

    live.http.delete(f"/datasets/{job.info['dataset_id']}")
    for name, read in (("b.h5ad", anndata.read_h5ad), ("b.h5mu", mudata.read_h5mu)):
        job.save_annotated(name)
        assert (read(name).n_vars, read(name).obs.icer_cluster.tolist()) == (0, labels)
    assert job.survival()["n_samples"] == 60
    assert_problem(live.http.get(f"/jobs/{job.id}/survival?covariate=age"), 409, "icer survival")
