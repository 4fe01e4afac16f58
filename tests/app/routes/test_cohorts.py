"""POST /jobs with ``model_from``, and the manifest."""

import hashlib
from uuid import uuid4

import pytest

from harness.workload import succeeded
from tests.support.cohort import SURVIVAL, clinic
from tests.support.live import OTHERS_KEY, SAMPLE_IDS, as_files, frames


def get(live, address, route=""):
    return live.http.get(address + route).raise_for_status().json()


def test_an_applied_job_is_whole_after_its_source_is_deleted(live):
    source = live.http.post(f"{live.address}/edits", json={"names": {"0": "T"}}).json()["id"]
    cohort = {"rna": frames()["rna"][["g2", "g3", "=gene()"]]}
    files = as_files(cohort) + as_files({"clinic": clinic(SAMPLE_IDS)}, "annotations")
    request = {"files": files, "data": {"model_from": source, **SURVIVAL}}
    request["headers"] = {"Idempotency-Key": "validation"}
    address = live.http.post("/jobs", **request).raise_for_status().headers["Location"]
    live.http.delete(f"/jobs/{source}").raise_for_status()
    job = succeeded(live.http, address)
    assert live.http.post("/jobs", **request).json()["id"] == job["id"]
    assert (job["kind"], job["parent"], job["family"]) == ("apply", source, job["id"])
    assert [view["n_observed"] for view in job["dataset"]["views"]] == [60, 0]

    labels, predicted = get(live, address, "/labels"), live.post("predict", cohort).json()
    assert (labels["labels"], labels["cluster_names"][0]) == (predicted["labels"], "T")
    assert get(live, address, "/survival")["columns"]["time"] == "OS_MONTHS"
    assert len(get(live, address, "/reproduction")["reproduction"]) == 3
    assert get(live, address, "/resolutions")["resolutions"] == []
    assert len(get(live, address, "/outliers")["outliers"]) == 60
    manifest = get(live, address, "/manifest")
    sent = hashlib.sha256(files[0][1][1].encode()).hexdigest()
    assert manifest["cohort"]["files"][0]["sha256"] == sent
    assert [file["name"] for file in manifest["files"]] == ["rna.csv", "@protein.csv", "clinic.csv"]
    assert "cluster 0 was named T" in manifest["methods"]

    assert live.http.get(f"{address}/ablation").status_code == 409
    assert live.http.post(f"{address}/edits", json={"drop": [0]}).status_code == 422
    live.http.delete(address).raise_for_status()


@pytest.mark.parametrize(
    ("fields", "view", "status", "message"),
    [
        ({"n_clusters": 3, "seed": 1}, "rna", 422, "Leave out n_clusters, seed"),
        ({"survival_time_from": "a", "survival_event_from": "b"}, "rna", 422, "'a'"),
        ({"batch_from": "plate"}, "rna", 422, "'plate'"),
        ({}, "other", 422, "no view 'other'"),
        ({"model_from": str(uuid4())}, "rna", 404, "no job"),
    ],
)
def test_a_cohort_that_does_not_suit_the_model_makes_no_job(live, fields, view, status, message):
    table = frames()["rna"] if view == "rna" else frames()["rna"].add_prefix("x")
    data = {"model_from": live.job_id, **fields}
    answer = live.http.post("/jobs", files=as_files({view: table}), data=data)
    assert (answer.status_code, message in answer.json()["detail"]) == (status, True), answer.text


def test_another_owners_model_cannot_be_applied(live):
    headers, data = {"Authorization": f"Bearer {OTHERS_KEY}"}, {"model_from": live.job_id}
    answer = live.http.post("/jobs", files=as_files(frames()), data=data, headers=headers)
    assert answer.status_code == 404


@pytest.mark.slow
def test_a_stored_data_set_may_be_the_cohort(live):
    data = {"model_from": live.job_id, "dataset_id": get(live, live.address)["dataset_id"]}
    more = {"batch_from": ["batch"], "tags": ["cohort"]}
    address = live.http.post("/jobs", json=data | more).headers["Location"]
    assert succeeded(live.http, address)["tags"] == ["cohort"]
    assert get(live, address, "/findings")["corrected_for"] == ["batch"]
    assert get(live, address, "/differential?cluster=0")["differential"][0]["p_value"] < 1e-6
    assert len(get(live, address, "/signature?n_features=2")["features"]) == 2
    live.http.delete(address).raise_for_status()
