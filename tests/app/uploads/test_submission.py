import pytest

from harness.generated import three_blobs
from harness.workload import QUICK, npz, post_job
from icer_core.options import Options
from icer_core.reading.options import ReadOptions
from tests.support.problems import assert_problem

FILE = ("file", ("data.npz", npz(three_blobs())))


def test_a_job_is_accepted_with_its_options_resolved(http):
    fields = {"n_clusters": "3", "preset": "paper", "vacl": "false", "view_kinds": "view_0=binary"}
    answer = post_job(http, fields=fields | {"name": "<b>naïve</b>"})
    job = answer.json()
    assert answer.status_code == 202
    assert http.get(answer.headers["Location"]).json() == job
    assert (job["status"], job["name"]) == ("queued", "<b>naïve</b>")
    assert job["options"] == Options.parse(fields).model_dump()
    assert job["progress"]["imbalance"] is job["scores"] is job["error"] is None
    assert job["dataset"] == {
        "n_samples": 60,
        "views": [
            {"name": "view_0", "n_features": 4, "n_observed": 54},
            {"name": "view_1", "n_features": 6, "n_observed": 57},
        ],
    }


def test_a_blank_field_takes_its_default(http):
    job = post_job(http, fields={"n_clusters": 3, "epochs": "", "name": ""}).json()
    assert job["options"] == Options(n_clusters=3).model_dump()
    assert job["name"] is None


@pytest.mark.parametrize(
    ("fields", "phrases"),
    [
        ({"n_cluster": 3}, ["'n_cluster'", "did you mean 'n_clusters'"]),
        ({**QUICK, "colour": ""}, ["Unknown field 'colour'"]),
        ({}, ["'n_clusters' is missing"]),
        ({"n_clusters": "NaN"}, ["n_clusters is 'NaN'"]),
        ({"n_clusters": [3, 4]}, ["'n_clusters' came 2 times"]),
        ({**QUICK, "learning_rate": "inf", "seed": -1}, ["learning_rate", "seed"]),
        ({**QUICK, "name": "a\0b"}, ["name is", "one line"]),
        ({**QUICK, "match_id": "loose"}, ["did you mean 'match_ids'"]),
        ({**QUICK, "dataset_id": "7"}, ["dataset_id is '7'"]),
        ({**QUICK, "dataset_id": "0" * 32}, ["either dataset_id, or files"]),
        ({**QUICK, "name": "a" * 201}, ["at most 200"]),
    ],
)
def test_a_bad_field_is_named(http, fields, phrases):
    assert_problem(post_job(http, fields=fields), 422, *phrases)


@pytest.mark.parametrize(
    ("body", "phrase"),
    [
        ({}, "'file' is missing"),
        ({"json": QUICK}, "multipart/form-data"),
        ({"data": {**QUICK, "file": "data.npz"}}, "holds text, not a file"),
        ({"data": QUICK, "files": [("data", FILE[1])]}, "Unknown field 'data'"),
        ({"data": QUICK, "files": [FILE, ("seed", FILE[1])]}, "'seed' holds a file"),
    ],
)
def test_a_misplaced_file_is_explained(http, body, phrase):
    assert_problem(http.post("/jobs", **body), 422, phrase)


def test_a_malformed_body_is_a_problem(http):
    headers = {"Content-Type": "multipart/form-data; boundary=x"}
    assert_problem(http.post("/jobs", content=b"nonsense", headers=headers), 400, "multipart")


def test_openapi_lists_every_option(http):
    form = http.get("/openapi.json").json()["components"]["schemas"]["JobForm"]
    assert form["properties"].keys() == {
        *(
            "file",
            "labels",
            "annotations",
            "sample_map",
            "dataset_id",
            "model_from",
            "name",
            "tags",
        ),
        *Options.model_fields,
        *ReadOptions.model_fields,
    }
    assert all(field["description"] for field in form["properties"].values())
    assert "$ref" not in str(form)
