import io

import numpy as np
import pandas as pd
import pytest

from harness.workload import QUICK, succeeded
from tests.support.live import OTHERS_KEY, SAMPLE_IDS, as_files, frames

NAMES = {"0": "=NK()", "2": "<b>T</b>"}


def edit(live, address, body, **headers):
    return live.http.post(f"{address}/edits", json=body, headers=headers)


def get(live, address, route=""):
    return live.http.get(address + route).raise_for_status().json()


@pytest.fixture
def made(live):
    """Makes an edit that is deleted after the test, and gives its address."""
    addresses = []

    def make(address, body, **headers):
        answer = edit(live, address, body, **headers)
        assert answer.status_code == 202, answer.text
        addresses.append(answer.headers["Location"])
        return addresses[-1]

    yield make
    for address in addresses:
        live.http.delete(address)


def test_names_alone_answer_at_once_and_reach_labels_and_predictions(live, made):
    before = get(live, live.address), get(live, live.address, "/findings")
    named = made(live.address, {"names": NAMES, "name": "typed"})
    job = get(live, named)
    assert (job["status"], job["attempt"], job["name"]) == ("succeeded", 0, "typed")
    assert (job["kind"], job["parent"], job["family"]) == ("edit", live.job_id, live.job_id)
    assert [step["names"] for step in job["edits"]] == [NAMES]
    assert (get(live, live.address), get(live, live.address, "/findings")) == before

    names = ["=NK()", None, "<b>T</b>"]
    assert get(live, named, "/labels") == get(live, live.address, "/labels") | {
        "cluster_names": names
    }
    for route in ("/contributions", "/history", "/resolutions"):
        assert get(live, named, route) == get(live, live.address, route)
    n_points = len(get(live, named, "/history")["points"])
    assert live.http.get(f"{named}/events").text.count("event: point") == n_points > 0
    sheet = pd.read_csv(io.StringIO(live.http.get(f"{named}/labels?format=csv").text))
    assert set(sheet.name.dropna()) == {"'=NK()", "<b>T</b>"}
    predicted = live.http.post(f"{named}/predict", files=as_files(frames())).json()
    assert predicted["cluster_names"] == names


def test_an_edit_outlives_its_parent_and_lists_every_step(live, made):
    middle = made(live.address, {"names": NAMES})
    body, key = {"drop": [1], "split": {"2": 2}}, {"Idempotency-Key": "outlives"}
    child = made(middle, body, **key)
    live.http.delete(middle).raise_for_status()
    job = succeeded(live.http, child)
    assert edit(live, middle, body, **key).json()["id"] == job["id"]
    assert edit(live, middle, {"drop": [0]}, **key).status_code == 422
    assert (job["parent"], job["n_clusters"]) == (middle.removeprefix("/jobs/"), 3)
    assert [step["origins"] for step in job["edits"]] == [[[0], [1], [2]], [[0], [2], [2]]]
    family = [own["id"] for own in get(live, child, "/family")["jobs"]]
    assert (family[0], family[-1]) == (job["id"], live.job_id)

    old, found = np.array(get(live, live.address, "/labels")["labels"]), get(live, child, "/labels")
    new = np.array(found["labels"])
    assert [set(new[old == k]) for k in range(3)] == [{0}, {-1}, {1, 2}]
    assert found["dropped"] == (old == 1).tolist()
    assert found["cluster_names"] == ["=NK()", "<b>T</b> 1", "<b>T</b> 2"]
    predicted = live.http.post(f"{child}/predict", files=as_files(frames())).json()
    assert (predicted["labels"], predicted["dropped"]) == (found["labels"], found["dropped"])


@pytest.mark.slow
def test_every_resolution_is_listed_and_can_be_taken(live, made):
    found = get(live, live.address, "/resolutions")
    by_count = {str(own["n_clusters"]): own["labels"] for own in found["resolutions"]}
    sheet = pd.read_csv(io.StringIO(live.http.get(f"{live.address}/resolutions?format=csv").text))
    assert sheet.drop(columns="sample_id").to_dict("list") == by_count
    assert by_count["3"] == get(live, live.address, "/labels")["labels"]
    child = made(live.address, {"resolution": 5}, Prefer="wait=120")
    assert get(live, child, "/labels")["labels"] == by_count["5"]
    last = get(live, child, "/history")["points"][-1]
    assert last["imbalance"] == get(live, child, "/contributions")["imbalance"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"merge": [[0, 7]]}', "merge has cluster 7"),
        ('{"merge": [[0, 1]], "drop": [1]}', "both merged and dropped"),
        ('{"drop": [0, 1, 2]}', "leaves nothing"),
        ('{"resolution": 9}', "resolution is 9"),
        ('{"marge": [[0, 1]]}', "did you mean 'merge'"),
        ('{"name": "only the job\'s"}', "changes nothing"),
        ('{"drop": [0], "name": "two\\nlines"}', "name is"),
        ('{"drop": [0], "drop": [1]}', "comes twice"),
        ('{"drop": [NaN]}', "holds NaN"),
        ("merge=0,1", "not a JSON object"),
    ],
)
def test_an_edit_that_makes_no_sense_makes_no_job(live, content, cause):
    before = get(live, live.address, "/family")
    answer = live.http.post(f"{live.address}/edits", content=content)
    assert answer.status_code == 422
    assert cause in answer.json()["detail"]
    assert get(live, live.address, "/family") == before


def test_another_owner_can_neither_edit_nor_list_nor_queue(live):
    other = {"Authorization": f"Bearer {OTHERS_KEY}"}
    assert edit(live, live.address, {"names": NAMES}, **other).status_code == 404
    for route in ("family", "ablation", "differential", "signature"):
        assert live.http.get(f"{live.address}/{route}", headers=other).status_code == 404
    assert live.http.get(f"/jobs?parent={live.job_id}&kind=all", headers=other).json()["jobs"] == []


@pytest.mark.slow
def test_several_batches_and_a_covariate_reach_the_fit_and_its_edits(live, made):
    rows = np.arange(len(SAMPLE_IDS))
    columns = {"plate": rows // 15, "site": np.array([*"pq"])[rows % 2], "age": 40 + rows % 7}
    clinic = pd.DataFrame(columns, SAMPLE_IDS).rename_axis("sample_id")
    views = frames()
    views["rna"] = views["rna"].add(
        3 * clinic.plate - 4 * (clinic.site == "q") + clinic.age, axis=0
    )
    files = as_files(views) + as_files({"clinic": clinic}, "annotations")
    fields = QUICK | {"batch_from": "plate,site", "covariates_from": "age"}
    address = live.http.post("/jobs", files=files, data=fields).headers["Location"]
    succeeded(live.http, address)
    labels = get(live, address, "/labels")["labels"]
    assert len(set(zip(labels, rows % 3, strict=True))) == 3
    child = made(address, {"merge": [[0, 1]]}, Prefer="wait=120")
    live.http.delete(address).raise_for_status()
    assert get(live, child, "/findings")["corrected_for"] == ["plate", "site", "age"]
    predicted = live.http.post(f"{child}/predict", files=files).json()["labels"]
    assert predicted == get(live, child, "/labels")["labels"] == [k // 2 for k in labels]
