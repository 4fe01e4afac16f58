import csv
import io

import numpy as np

from harness.generated import three_blobs
from harness.workload import npz, submit
from icer_app.store import attempts
from icer_app.store.attempts import PendingUpdate
from tests.support.jobs import PROGRESS, claim, point, queue_job, result
from tests.support.problems import assert_problem
from tests.support.servers import on_sqlite


def start(database, blobs):
    queue_job(database, blobs)
    attempt = claim(database)
    return attempt, f"/jobs/{attempt.job_id}"


def csv_rows(answer):
    assert answer.headers["Content-Type"] == "text/csv; charset=utf-8"
    return list(csv.reader(io.StringIO(answer.text, newline="")))


def test_every_format_holds_the_same_labels_over_several_batches(serve, database):
    ids = ['a "quoted", two-line\nID', "日本語", *map(str, range(20_001))]
    http, expected = serve(), result(ids)
    address = submit(http, npz(three_blobs(len(ids))))
    attempts.succeed(database, claim(database), PendingUpdate(), expected)
    columns = {key: expected[key] for key in ("sample_ids", "labels", "confidence")}

    assert http.get(f"{address}/labels").json() == columns
    with np.load(io.BytesIO(http.get(f"{address}/labels?format=npz").content)) as arrays:
        assert {key: array.tolist() for key, array in arrays.items()} == columns
    header, *rows = csv_rows(http.get(f"{address}/labels?format=csv"))
    assert header == ["sample_id", "label", "confidence"]
    assert rows == [list(map(str, row)) for row in zip(*columns.values(), strict=True)]
    assert_problem(http.get(f"{address}/labels?format=xls"), 422, "format is 'xls'", "'csv'")


@on_sqlite
def test_no_sample_id_is_a_formula_in_csv(serve, database, blobs):
    formulas, plain = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1"], ["-12", "a=b"]
    attempt, address = start(database, blobs)
    attempts.succeed(database, attempt, PendingUpdate(), result(formulas + plain))
    rows = csv_rows(serve().get(f"{address}/labels?format=csv"))
    assert [row[0] for row in rows[1:]] == [f"'{text}" for text in formulas] + plain


def test_history_is_readable_while_the_job_runs_and_results_only_after(serve, database, blobs):
    http, (attempt, address) = serve(), start(database, blobs)
    attempts.report(database, attempt, PendingUpdate(PROGRESS, [point(1), point(2)]), 600)
    assert http.get(address).json()["progress"] == PROGRESS
    history = http.get(f"{address}/history?after=1").json()
    assert history == {"views": ["view_0", "view_1"], "points": [{"seq": 2, **point(2)}]}
    for part in ("labels", "contributions"):
        assert_problem(http.get(f"{address}/{part}"), 409, "running", "Wait until")

    attempts.succeed(database, attempt, PendingUpdate(PROGRESS, [point(1), point(2)]), result())
    contributions = http.get(f"{address}/contributions").json()
    views = [view | {"recipe": None} for view in result()["contributions"]]  # as 0.2 stored them
    assert contributions == {"views": views, "imbalance": 0.5}


@on_sqlite
def test_a_failed_job_says_why(serve, database, blobs):
    http, (attempt, address) = serve(), start(database, blobs)
    attempts.fail(database, attempt, PendingUpdate(), "It diverged.")
    job = http.get(address).raise_for_status().json()
    assert (job["status"], job["error"]) == ("failed", "It diverged.")
    assert_problem(http.get(f"{address}/labels"), 409, "It diverged.")
