import io
import json

import numpy as np
import pandas as pd
import pytest

from harness.workload import QUICK, npz, succeeded
from icer_core import ICER
from tests.support.live import FEATURES, MAX_SAMPLES, OTHERS_KEY, SAMPLE_IDS, as_files, frames
from tests.support.problems import assert_problem
from tests.support.programs import has_loaded_torch

POSTS = ["predict", "impute", "embedding", "projection", "sample-contributions"]
GETS = [*POSTS[2:], "findings", "clusters", "candidates", "features", "associations", "model"]


@pytest.fixture(scope="module")
def model(live, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.safetensors"
    path.write_bytes(live.http.get(f"{live.address}/model").raise_for_status().content)
    return ICER.load(path)


def table(answer):
    assert answer.headers["Content-Type"] == "text/csv; charset=utf-8", answer.text
    return pd.read_csv(io.StringIO(answer.text), index_col="sample_id")


def arrays(answer):
    with np.load(io.BytesIO(answer.raise_for_status().content)) as members:
        return dict(members)


def test_predict_repeats_the_training_labels_as_the_downloaded_model_does(live, model):
    labels = live.http.get(f"{live.address}/labels").json()
    predicted = live.post("predict", frames()).json()
    assert predicted == labels | {
        "confidence": pytest.approx(labels["confidence"], abs=1e-5),
        "warnings": [],
    }
    assert model.predict(frames()).tolist() == labels["labels"]
    assert not has_loaded_torch(live.pid)
    assert list((live.folder / "incoming").iterdir()) == []


def test_one_sample_is_matched_by_name_whatever_its_views_and_column_order(live, model):
    for name, view in frames().items():
        expected = model.predict_frame({name: view[4:5]})
        answer = live.post("predict", {name: view.iloc[4:5, ::-1]}, params={"format": "csv"})
        pd.testing.assert_frame_equal(table(answer), expected, check_dtype=False, atol=1e-5)


def test_predict_takes_arrays_and_gives_minus_one_to_a_sample_with_no_view(live, model):
    rows = frames()["rna"].to_numpy()[:3].copy()
    rows[1] = np.nan
    files, data = {"file": ("new.npz", npz({"rna": rows}))}, {"samples_in": "rows"}
    found = arrays(live.http.post(f"{live.address}/predict?format=npz", files=files, data=data))
    first, _, third = model.predict({"rna": frames()["rna"][:3]})
    assert found["labels"].tolist() == [first, -1, third]
    assert found["sample_ids"].tolist() == ["0", "1", "2"]
    assert "no view" in found["warnings"][0]
    sheet = live.http.post(f"{live.address}/predict?format=csv", files=files, data=data)
    assert json.loads(sheet.headers["X-Warnings"]) == found["warnings"].tolist()
    points = live.http.post(f"{live.address}/projection", files=files, data=data).json()
    assert points["projection"][1] == [None, None]


def test_what_does_not_match_is_named(live):
    rna = frames()["rna"]
    (lacking,) = live.post("predict", {"rna": rna.drop(columns="g2")}).json()["warnings"]
    assert "'rna' lacks 1 of" in lacking
    assert_problem(live.post("predict", {"dna": rna.add_prefix("x")}), 422, "'dna'", "'rna'")
    assert_problem(live.post("predict", frames(), data={"seed": 1}), 422, "'seed'")
    assert_problem(live.post("predict", {}), 422, "'file' is missing")
    many = {"file": ("new.npz", npz({"rna": np.ones((MAX_SAMPLES + 1, 4))}))}
    answer = live.http.post(f"{live.address}/predict", files=many)
    assert_problem(answer, 413, "ICER_MAX_SAMPLES")


def test_impute_fills_the_gaps_and_keeps_what_was_sent(live, model):
    rna, protein = live.post("impute", frames()).json()["views"]
    assert (rna["feature_names"], rna["values"]) == (FEATURES, frames()["rna"].values.tolist())
    expected = model.impute(frames())["@protein"]
    np.testing.assert_allclose(protein["values"], expected, atol=1e-4)
    assert protein["held_out"]["error"] < protein["held_out"]["mean_error"]

    found = arrays(live.post("impute", frames(), params={"format": "npz"}))
    assert found["view_names"].tolist() == ["rna", "@protein"]
    np.testing.assert_allclose(found["view_1"], expected, atol=1e-4)
    sheet = table(live.post("impute", frames(), params={"format": "csv", "view": "rna"}))
    assert (sheet.columns[0], sheet.index[0]) == (f"'{FEATURES[0]}", f"'{SAMPLE_IDS[0]}")
    assert sheet.values.tolist() == rna["values"]
    assert live.post("impute", frames(), params={"view": "rna"}).json()["views"] == [rna]
    assert [*model.impute(frames(), view="rna")] == ["rna"]
    for params in ({"format": "csv"}, {"view": "dna"}):
        assert_problem(live.post("impute", frames(), params=params), 422, "'rna', '@protein'")


@pytest.mark.parametrize(
    ("route", "key", "method"),
    [
        ("embedding", "embedding", "transform"),
        ("projection", "projection", "project"),
        ("sample-contributions", "shares", "sample_contributions"),
    ],
)
def test_training_samples_and_new_ones_get_what_the_model_gives(live, model, route, key, method):
    expected, address = np.asarray(getattr(model, method)(frames())), f"{live.address}/{route}"
    for found in (
        live.http.get(address).json(),
        live.post(route, frames()).json(),
        arrays(live.http.get(address, params={"format": "npz"})),
    ):
        assert list(found["sample_ids"]) == SAMPLE_IDS
        np.testing.assert_allclose(found[key], expected, atol=1e-4)
    sheet = table(live.http.get(address, params={"format": "csv"}))
    np.testing.assert_allclose(sheet, expected, atol=1e-4)


def test_one_samples_contributions_are_found_by_its_id(live):
    address = f"{live.address}/sample-contributions"
    found = live.http.get(address, params={"sample_id": ["s59", "=1+1"]}).json()
    assert (found["sample_ids"], found["views"]) == (["s59", "=1+1"], ["rna", "@protein"])
    assert found["shares"][0] == [1, 0]
    assert_problem(live.http.get(address, params={"sample_id": "s60"}), 422, "no sample 's60'")


def test_another_owner_gets_nothing_from_a_job_or_a_data_set(live):
    other = {"Authorization": f"Bearer {OTHERS_KEY}"}
    for route in POSTS:
        assert_problem(live.post(route, frames(), headers=other), 404, "no job")
    for route in (*GETS, "report"):
        assert_problem(live.http.get(f"{live.address}/{route}", headers=other), 404, "no job")
    theirs = live.http.post("/datasets", files=as_files(frames()), headers=other).json()["id"]
    assert_problem(live.post("predict", {}, data={"dataset_id": theirs}), 404, "no data set")


def test_results_outlive_the_data_set_and_go_with_the_job(live):
    http, dataset_id = live.http, live.http.post("/datasets", files=as_files(frames())).json()["id"]
    answer = live.post("predict", {}, data={"dataset_id": dataset_id})
    assert answer.json() == live.post("predict", frames()).json()
    address = http.post("/jobs", data=QUICK | {"dataset_id": dataset_id}).headers["Location"]
    files = f"results/{succeeded(http, address)['id']}*"

    http.delete(f"/datasets/{dataset_id}").raise_for_status()
    assert http.get(f"{address}/embedding").json()["sample_ids"] == SAMPLE_IDS
    assert http.post(f"{address}/predict", files=as_files(frames())).status_code == 200
    assert_problem(http.get(f"{address}/sample-contributions"), 409, "has been deleted")

    next(live.folder.glob(f"{files}.findings.json")).unlink()
    assert_problem(http.get(f"{address}/features"), 404, "findings.json", "backup")
    assert len(list(live.folder.glob(files))) == 2
    http.delete(address).raise_for_status()
    assert list(live.folder.glob(files)) == []
    assert_problem(http.post(f"{address}/predict", files=as_files(frames())), 404, "no job")
