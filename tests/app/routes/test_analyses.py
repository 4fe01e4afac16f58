import io
import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pandas as pd
import pytest

from harness.servers import wait_for
from icer import Client, ServiceError
from icer_app.store import attempts
from icer_app.store.attempts import PendingUpdate
from icer_app.store.keys import result_key
from icer_app.store.result_files import save_ablation, store_files
from tests.support.jobs import claim, queue_job, result
from tests.support.live import FEATURES

AT_ONCE = {"Prefer": "wait=0"}
ABLATION = [{"view": "view_0", "changed": 0.5, "changed_by_chance": 0.0, "unlabelled": 0.0}]


@pytest.mark.parametrize("backend", ["sqlite"])
def test_a_get_queues_its_work_once_and_waits_for_it(serve, live, settings, database, blobs):
    """The test plays the worker."""
    http = serve(helper_seconds=0.2)
    address = f"/jobs/{queue_job(database, blobs)()['id']}"
    findings = live.http.get(f"{live.address}/findings").json() | {"ablation": []}

    def finish(attempt, file, write):
        files = store_files(blobs, attempt.stem, {file: write})
        assert attempts.succeed(
            database, attempt, PendingUpdate(), result([*map(str, range(60))]) | files
        )

    def next_attempt():
        return wait_for(lambda: claim(database), "the work to be queued")

    finish(claim(database), "findings.json", lambda path: path.write_text(json.dumps(findings)))
    late = http.get(f"{address}/ablation")
    work = late.headers["Location"]
    assert (late.status_code, late.headers["Retry-After"]) == (503, "5")
    assert "No worker is alive" in late.json()["detail"]
    assert work == f"/jobs/{http.get(f'{address}/ablation', headers=AT_ONCE).json()['job_id']}"
    assert [job["kind"] for job in http.get("/jobs").json()["jobs"]] == ["fit"]
    assert [job["status"] for job in http.get("/jobs?kind=ablation").json()["jobs"]] == ["queued"]
    assert f"{address}/ablation" in http.get(f"{work}/labels").json()["detail"]
    http.post(f"{work}/cancel").raise_for_status()

    with Client(str(http.base_url), retry_seconds=0) as client, ThreadPoolExecutor() as pool:
        job = client.job(address.removeprefix("/jobs/"))
        failing = pool.submit(job.ablation)
        attempts.fail(database, next_attempt(), PendingUpdate(), "It broke.")
        with pytest.raises(ServiceError, match=r"ablation failed\. It broke"):
            failing.result()

        waiting, attempt = pool.submit(job.ablation), next_attempt()
        wait_for(lambda: http.get("/metrics").text.count('ablation",status="503"} 3'), "a 503")
        finish(attempt, "ablation.json", partial(save_ablation, ABLATION))
        assert waiting.result().changed.tolist() == [0.5]
    assert http.get(f"{address}/findings").json()["ablation"] == ABLATION

    (settings.data_dir / result_key(attempt.stem, "ablation.json")).write_bytes(b"damaged")
    assert http.get(f"{address}/ablation", headers=AT_ONCE).status_code == 503
    assert next_attempt().job_id != attempt.job_id


def test_one_differential_table_serves_every_cluster_and_format(live):
    def get(**query):
        return live.http.get(f"{live.address}/differential", params=query).raise_for_status()

    table = pd.DataFrame(get().json()["differential"])
    assert len(table) == 3 * (4 + 6)
    own = table[(table.cluster == 1) & (table.view == "rna")].reset_index(drop=True)
    assert own.feature[0] in FEATURES[:3]
    assert own.q_value[0] < 1e-6
    assert get(cluster=1, view="rna", limit=1).json()["differential"][0]["effect"] == own.effect[0]
    sheet = pd.read_csv(io.StringIO(get(format="csv").text), float_precision="round_trip")
    assert sheet.effect.tolist() == table.effect.tolist()
    assert set(sheet.view) == {"rna", "'@protein"}
    ranked = get(cluster=1, view="rna", format="rnk")
    ranks = pd.read_table(io.StringIO(ranked.text), header=None)[1]
    assert ranks.tolist() == pytest.approx(own.statistic.tolist())
    assert ranked.headers["Content-Disposition"].endswith('"cluster_1_rna.rnk"')
    listed = live.http.get(f"/jobs?parent={live.job_id}&kind=differential").json()["jobs"]
    assert [job["question"] for job in listed].count({"against": None}) == 1


@pytest.mark.slow
def test_a_contrast_takes_the_refits_of_the_one_before(live):
    live.http.get(f"{live.address}/differential").raise_for_status()
    rows = live.http.get(f"{live.address}/differential?against=0").json()["differential"]
    assert {(row["cluster"], row["against"]) for row in rows} == {(1, 0), (2, 0)}
    refits = {path.read_bytes() for path in live.folder.glob("results/*.refits.safetensors")}
    assert len(refits) == 1


def test_a_signature_comes_as_json_and_csv(live):
    address = f"{live.address}/signature?view=rna&n_features=3"
    signature = live.http.get(address).json()
    assert len(signature["features"]) == 3
    assert signature["accuracy"] > 0.9
    sheet = pd.read_csv(io.StringIO(live.http.get(f"{address}&format=csv").text))
    assert sheet.feature.str.removeprefix("'").tolist() == signature["features"]


@pytest.mark.parametrize(
    "question",
    [
        "differential?cluster=3",
        "differential?cluster=1&against=1",
        "differential?view=dna",
        "differential?cluster=1&format=rnk",
        "signature?view=dna",
        "signature?n_features=0",
    ],
)
def test_a_question_that_makes_no_sense_queues_nothing(live, question):
    children = f"/jobs?parent={live.job_id}&kind=all"
    before = live.http.get(children).json()
    assert live.http.get(f"{live.address}/{question}").status_code == 422
    assert live.http.get(children).json() == before
