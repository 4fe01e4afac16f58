import csv
import io
from uuid import uuid4

import pytest

from harness.generated import three_blobs
from harness.workload import QUICK, npz, succeeded
from tests.support.problems import assert_problem

GRID = {"n_clusters": [2, 3], "seed": [0, 1]}


@pytest.fixture(scope="module")
def dataset_id(http):
    return http.post("/datasets", files={"file": ("data.npz", npz(three_blobs()))}).json()["id"]


@pytest.fixture
def post(http, dataset_id):
    def send(headers=None, **fields):
        body = {"dataset_id": dataset_id, "grid": GRID, **fields}
        return http.post("/groups", json=body, headers=headers)

    return send


def listed(http, path, **query):
    return [own["id"] for own in http.get(f"/{path}", params=query).json()[path]]


def test_a_grid_makes_a_job_of_each_combination(http, post, dataset_id):
    answer = post(name="sweep", tags=["wide", "wide", "é"], epochs=20)
    group = answer.json()
    assert answer.status_code == 202
    assert http.get(answer.headers["Location"]).json() == group
    assert (group["grid"], group["tags"], group["finished"]) == (GRID, ["wide", "é"], False)
    assert group["counts"] == {
        "queued": 4,
        "running": 0,
        "succeeded": 0,
        "failed": 0,
        "cancelled": 0,
    }
    jobs = http.get("/jobs", params={"group": group["id"]}).json()["jobs"][::-1]
    assert [job["id"] for job in jobs] == group["jobs"]
    assert [[job["options"][key] for key in ("n_clusters", "seed", "epochs")] for job in jobs] == [
        [k, seed, 20] for k in (2, 3) for seed in (0, 1)
    ]
    assert (jobs[1]["name"], jobs[1]["tags"]) == ("sweep n_clusters=2 seed=1", ["wide", "é"])
    assert {(job["group"], job["dataset_id"]) for job in jobs} == {(group["id"], dataset_id)}
    assert listed(http, "groups", tag="é", dataset_id=dataset_id) == [group["id"]]
    assert listed(http, "jobs", tag="é", grouped=True) == group["jobs"][::-1]
    assert listed(http, "jobs", tag="é", grouped=False) == []


def test_an_axis_may_be_written_as_in_a_form(post):
    grid = {"n_clusters": ["2", "auto"], "view_weights": ["view_0=2", None]}
    group = post(grid=grid, epochs="20", seed=None, name="n" * 200).json()
    assert group["grid"] == {"n_clusters": [2, "auto"], "view_weights": [{"view_0": 2}, {}]}


@pytest.mark.parametrize(
    ("fields", "phrases"),
    [
        ({"grid": {"n_clusters": [2, 500]}}, ["(n_clusters=500)", "only 60 samples"]),
        ({"grid": {"n_clusters": [2, 1]}}, ["(n_clusters=1)", "greater than or equal to 2"]),
        ({"grid": {**GRID, "view_weights": [{}, {"rna": 2}]}}, ["'rna', which is not a view"]),
        ({"epochs": 100_000, "steps_per_epoch": 100_000}, ["ICER_MAX_TRAINING_SECONDS"]),
        ({"grid": {"seed": [0, 1]}}, ["'n_clusters' is missing"]),
        ({"grid": {"n_clusters": [2, 3, "2"]}}, ["n_clusters=2 twice"]),
        ({"grid": {**GRID, "batch_size": [None, 256]}}, ["batch_size=256 twice"]),
        ({"grid": {"n_clusters": []}}, ["n_clusters is []"]),
        ({"grid": {"n_clusters": 3}}, ["n_clusters is 3", "list"]),
        ({"grid": {}}, ["grid is empty"]),
        ({"grid": None}, ["'grid' is missing"]),
        ({"grid": {**GRID, "sead": None}}, ["did you mean 'seed'"]),
        ({"epoch": None}, ["did you mean 'epochs'"]),
        ({"seed": 4}, ["seed is both in grid and beside it"]),
        ({"grid": {"n_clusters": [2, 3], "seed": list(range(101))}}, ["202 jobs", "at most 200"]),
        ({"dataset_id": None}, ["'dataset_id' is missing"]),
    ],
)
def test_a_grid_is_refused_whole(http, post, fields, phrases):
    before = listed(http, "jobs", limit=1), listed(http, "groups", limit=1)
    assert_problem(post(**fields), 422, *phrases)
    assert (listed(http, "jobs", limit=1), listed(http, "groups", limit=1)) == before


def test_a_retry_finds_its_group(post):
    key = {"Idempotency-Key": "sweep"}
    assert_problem(post(key, dataset_id=str(uuid4())), 404, "no data set")
    assert post(key).json() == post(key).json()
    assert_problem(post(key, epochs=11), 422, "Idempotency-Key made group")


def test_a_group_is_cancelled_and_deleted_as_its_jobs_are(http, post):
    group = post(name="=1+1").json()
    path = f"/groups/{group['id']}"
    http.delete(f"/jobs/{group['jobs'][0]}")
    cancelled = http.post(f"{path}/cancel").json()
    assert (cancelled["counts"]["cancelled"], cancelled["finished"]) == (3, True)
    table = http.get(f"{path}/table").json()
    assert [row["job_id"] for row in table["rows"]] == group["jobs"][1:]
    assert table["agreement"] == [[None] * 3] * 3
    text = http.get(f"{path}/table", params={"format": "csv"}).text
    first = next(csv.DictReader(io.StringIO(text)))
    assert {heading: cell for heading, cell in first.items() if cell} == {
        "job_id": group["jobs"][1],
        "name": "'=1+1 n_clusters=2 seed=1",
        "n_clusters": "2",
        "seed": "1",
        "status": "cancelled",
    }
    assert http.delete(path).status_code == 204
    assert_problem(http.get(path), 404, "no group")
    assert listed(http, "jobs", group=group["id"]) == []
    assert http.get(f"/datasets/{group['dataset_id']}").status_code == 200


@pytest.mark.slow
def test_the_table_says_what_each_jobs_own_routes_say(live):
    def get(path):
        return live.http.get(path).raise_for_status().json()

    body = {**QUICK, "n_clusters": None, "grid": {"n_clusters": [3, 5]}}
    body["dataset_id"] = get(live.address)["dataset_id"]
    group = live.http.post("/groups", json=body).raise_for_status().json()
    first, second = (f"/jobs/{job_id}" for job_id in group["jobs"])
    jobs = [succeeded(live.http, address) for address in (first, second)]
    table = get(f"/groups/{group['id']}/table")
    assert table["agreement"][0][1] == get(f"{first}/compare/{jobs[1]['id']}")["agreement"] < 1
    row, findings = table["rows"][1], get(f"{second}/findings")
    assert row["stability"] == pytest.approx(sum(c["stability"] for c in findings["clusters"]) / 5)
    assert row["shares"] == {view["name"]: view["share"] for view in findings["contributions"]}
    assert (row["n_clusters"], row["scores"]) == (5, jobs[1]["scores"])
    live.http.delete(f"/groups/{group['id']}").raise_for_status()
