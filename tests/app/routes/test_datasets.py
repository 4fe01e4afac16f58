import gzip
import io
import json

import pytest
from scipy.io import savemat

from harness.generated import three_blobs
from harness.workload import QUICK
from icer_app.store import attempts
from icer_app.store.attempts import PendingUpdate
from icer_app.store.keys import MARKER
from tests.support.jobs import claim, result, stored_files
from tests.support.problems import assert_problem
from tests.support.servers import on_sqlite

RNA = ("rna.csv", b"id,g1,g2\n007,1.5,2.5\np2,3.5,4.5\np3,5.5,6.5\np4,7.5,9.5\n")
PROTEIN = ("protein.tsv.gz", gzip.compress(b"id\ta\tb\tc\np3\t.1\t.2\t.3\n007\t.4\t.5\t.7\n"))
GRADES = ("grades.csv", b"id,grade\np4,2\np3,2\np2,1\n007,1\n")
VIEWS = [("file", RNA), ("file", PROTEIN)]


def add(http, files=VIEWS, **fields):
    answer = http.post("/datasets", files=files, data=fields)
    assert answer.status_code == 201, answer.text
    return answer.json()


def matlab(name="views.mat"):
    file, arrays = io.BytesIO(), three_blobs()
    savemat(file, {"X1": arrays["view_0"].T, "X2": arrays["view_1"].T, "Y": arrays["labels"]})
    return name, file.getvalue()


def test_each_new_data_set_and_job_outdates_earlier_copies_of_the_database(http, data_dir):
    def token():
        return json.loads((data_dir / MARKER).read_text())["token"]

    tokens = [token()]
    dataset_id = add(http, [("file", matlab())])["id"]
    tokens.append(token())
    for files, fields in ((None, {"dataset_id": dataset_id}), ([("file", matlab())], {})):
        job = http.post("/jobs", files=files, data=QUICK | fields)
        tokens.append(token())
        http.delete(job.headers["Location"]).raise_for_status()
    http.delete(f"/datasets/{dataset_id}").raise_for_status()
    assert len(set(tokens)) == 4


def test_tables_are_joined_on_their_ids_and_the_answer_says_how(http):
    sides = [
        ("labels", GRADES),
        ("annotations", ("ages.csv", b"id,age\n007,61\np2,45\np3,70\np4,38\n")),
        ("annotations", ("sites.csv", b"id,site\n007,Oslo\np2,Oslo\np3,Rome\np4,Rome\n")),
    ]
    answer = http.post("/datasets", files=VIEWS + sides, data={"name": "cohort"})
    dataset = answer.json()
    expected = {
        "name": "cohort",
        "n_samples": 4,
        "views": [
            {"name": "rna", "n_features": 2, "n_observed": 4},
            {"name": "protein", "n_features": 3, "n_observed": 2},
        ],
        "overlap": [[4, 2], [2, 2]],
        "patterns": [
            {"views": ["rna", "protein"], "n_samples": 2},
            {"views": ["rna"], "n_samples": 2},
        ],
        "first_sample_ids": ["007", "p2", "p3", "p4"],
        "first_feature_names": [["g1", "g2"], ["a", "b", "c"]],
        "n_classes": 2,
        "annotations": ["age", "site"],
    }
    assert {key: dataset.get(key) for key in expected} == expected, dataset
    assert http.get(answer.headers["Location"]).json() == dataset


def test_labels_that_are_also_among_the_files_are_no_view(http):
    scores = ("scores.csv", GRADES[1].replace(b"grade", b"score"))
    dataset = add(http, [*VIEWS, ("file", scores), ("labels", scores)])
    assert [view["name"] for view in dataset["views"]] == ["rna", "protein"]
    assert dataset["n_classes"] == 2


def test_a_matlab_file_is_read_and_what_was_transposed_is_noted(http):
    dataset = add(http, [("file", matlab())])
    assert (dataset["n_samples"], dataset["n_classes"]) == (60, 3)
    assert "transposed" in " ".join(dataset["notes"])


@pytest.mark.parametrize(("route", "fields"), [("/datasets", {}), ("/jobs", QUICK)])
def test_an_ambiguity_names_the_field_that_settles_it(http, route, fields):
    files = [("file", ("rna.csv", RNA[1] + b"p2,8.5,8.5\n"))]
    answer = http.post(route, files=files, data=fields)
    options = ["repeated_ids", "id_column", "samples_in"]
    assert_problem(answer, 422, "'p2'", "repeated_ids", suggests=options)
    assert http.post(route, files=files, data=fields | {"repeated_ids": "mean"}).is_success


@on_sqlite
def test_a_damaged_file_is_named_without_the_servers_folder(serve, settings):
    http, (_, whole) = serve(), matlab()
    damaged = {"cut.mat": whole[:700], "cut.tsv.gz": PROTEIN[1][:25], "empty.csv": b""}
    damaged |= {f"noise.{kind}": bytes(range(256)) for kind in ("xlsx", "parquet", "h5mu", "npy")}
    for name, content in damaged.items():
        answer = http.post("/datasets", files={"file": (name, content)})
        assert_problem(answer, 422, name)
        assert str(settings.data_dir) not in answer.text
    assert stored_files(settings.data_dir) == []


def test_one_upload_starts_many_jobs_and_goes_only_when_they_have_ended(serve, settings, database):
    http = serve()
    dataset = add(http)
    address, fields = f"/datasets/{dataset['id']}", {**QUICK, "dataset_id": dataset["id"]}
    first, second = (http.post("/jobs", data=fields | {"seed": s}).json() for s in (1, 2))
    assert first["dataset"] == second["dataset"] == {k: dataset[k] for k in ("n_samples", "views")}
    assert_problem(http.post("/jobs", data=fields | {"n_clusters": 5}), 422, "only 4 samples")
    assert len(stored_files(settings.data_dir)) == 1

    attempts.succeed(database, claim(database), PendingUpdate(), result("abcd"))
    assert_problem(http.delete(address), 409, second["id"])
    http.delete(f"/jobs/{second['id']}").raise_for_status()
    assert http.delete(address).status_code == 204
    assert_problem(http.get(address), 404, "no data set")
    assert_problem(http.post("/jobs", data=fields), 404, "no data set")
    assert stored_files(settings.data_dir) == []
    assert http.get(f"/jobs/{first['id']}/labels").json()["sample_ids"] == list("abcd")


@on_sqlite
def test_the_list_pages_and_leaves_out_what_came_with_a_job(serve):
    http = serve()
    posted = [add(http) for _ in range(3)]
    job = http.post("/jobs", files=VIEWS, data=QUICK).json()
    first = http.get("/datasets", params={"limit": 2}).json()
    second = http.get("/datasets", params={"cursor": first["next_cursor"]}).json()
    assert first["datasets"] + second["datasets"] == posted[::-1]
    assert http.get(f"/datasets/{job['dataset_id']}").json()["overlap"] == posted[0]["overlap"]


def test_only_a_data_set_with_no_name_and_no_job_is_erased_as_a_draft(http):
    draft, named = add(http)["id"], add(http, name="Cohort")["id"]
    used = add(http, [("file", matlab())])["id"]
    job = http.post("/jobs", data=QUICK | {"dataset_id": used}).headers["Location"]
    http.post(f"{job}/cancel").raise_for_status()
    addresses = [f"/datasets/{dataset_id}" for dataset_id in (draft, named, used)]
    answers = [http.delete(address, params={"only_draft": True}) for address in addresses]
    assert [answer.status_code for answer in answers] == [204, 409, 409]
    assert [http.get(address).status_code for address in addresses] == [404, 200, 200]
    for address in (job, *addresses[1:]):
        http.delete(address).raise_for_status()


def test_a_data_set_that_came_with_a_job_outlives_it_once_it_has_a_name(http):
    job = http.post("/jobs", files=[("file", matlab())], data=QUICK).json()
    address = f"/datasets/{job['dataset_id']}"
    named = http.patch(address, json={"name": "Cohort"}).json()
    http.delete(f"/jobs/{job['id']}").raise_for_status()
    assert named in http.get("/datasets").json()["datasets"]
    http.delete(address).raise_for_status()
