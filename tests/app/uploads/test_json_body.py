import pytest

from harness.generated import three_blobs
from harness.workload import npz
from tests.support.problems import assert_problem

JSON = {"Content-Type": "Application/JSON; charset=utf-8"}
ID = '"dataset_id": "00000000-0000-0000-0000-000000000000"'


@pytest.fixture(scope="module")
def stored(http):
    answer = http.post("/datasets", files={"file": ("data.npz", npz(three_blobs()))})
    return {"dataset_id": answer.json()["id"], "n_clusters": 3}


def test_json_and_a_form_make_the_same_job(http, stored):
    shared = stored | {"name": '["x"]', "tags": ["a, b", "😀", "a, b"]}
    body = shared | {"view_weights": {"view_0": 2}, "vacl": False, "epochs": None, "labels": None}
    first, again = (http.post("/jobs", json=body, headers={"Idempotency-Key": "k"}) for _ in "12")
    form = http.post("/jobs", data=shared | {"view_weights": "view_0=2", "vacl": "false"}).json()
    assert (first.status_code, first.json()["id"]) == (202, again.json()["id"])
    assert all(first.json()[key] == form[key] for key in ("name", "tags", "options", "dataset_id"))
    assert (form["tags"], form["options"]["view_weights"]) == (["a, b", "😀"], {"view_0": 2})
    assert len(http.get("/jobs", params={"tag": form["tags"]}).json()["jobs"]) == 2
    listed = http.post("/jobs", data=stored | {"tags": '["x", "y"]'}).json()
    assert listed["tags"] == ["x", "y"]


@pytest.mark.parametrize(
    ("fields", "phrase"),
    [
        ({"n_cluster": None}, "did you mean 'n_clusters'"),
        ({"n_clusters": 500}, "only 60 samples"),
        ({"dataset_id": None}, "needs the dataset_id"),
        ({"file": ["data.npz"]}, "takes no files"),
        ({"delimiter": "tab"}, "read already"),
        ({"model_from": "0" * 32}, "Leave out n_clusters"),
        ({"tags": "a"}, "valid list"),
        ({"tags": [""]}, "at least 1 character"),
        ({"tags": ["a" * 101]}, "at most 100"),
        ({"tags": ["a\0"]}, "one line"),
        ({"tags": list("abcdefghijklmnopqrstu")}, "at most 20"),
    ],
)
def test_a_bad_field_is_named(http, stored, fields, phrase):
    assert_problem(http.post("/jobs", json=stored | fields), 422, phrase)


@pytest.mark.parametrize("path", ["/jobs", "/groups"])
@pytest.mark.parametrize(
    ("body", "status", "phrase"),
    [
        pytest.param('{"seed": 1,}', 422, "line 1 column", id="malformed"),
        pytest.param("[]", 422, "not a JSON object", id="list"),
        pytest.param(f'{{{ID}, "seed": NaN}}', 422, "holds NaN", id="nan"),
        pytest.param(f'{{{ID}, "seed": 1, "seed": 2}}', 422, "'seed' comes twice", id="twice"),
        pytest.param(f'{{{ID}, "name": "\\ud800"}}', 422, "not valid Unicode", id="surrogate"),
        pytest.param("[" * 100_000, 422, "too deep", id="deep"),
        pytest.param(" " * 2**22 + "{}", 413, "at most 4,194,304 bytes", id="huge"),
    ],
)
def test_a_body_that_is_not_plain_json_is_explained(http, path, body, status, phrase):
    assert_problem(http.post(path, content=body, headers=JSON), status, phrase)
