import json
import shutil

import numpy as np
import pytest

from harness.workload import succeeded
from tests.support.stacks import running_stack


@pytest.mark.slow
def test_a_releases_jobs_can_be_edited_while_their_data_set_is_kept(request, release, tmp_path):
    shutil.copytree(release / "sqlite", tmp_path / "data")
    recorded = json.loads((release / "sqlite" / "answers.json").read_text())
    with running_stack(request, "embedded", tmp_path, ICER_LEASE_SECONDS="600") as stack:
        http = stack.http
        http.headers.update(recorded.get("headers", {}))
        stack.start_trainer()

        def edit(job, **body):
            return http.post(f"/jobs/{job['id']}/edits", json=body)

        def labels(job):
            return http.get(f"/jobs/{job['id']}/labels").json()

        old_jobs = http.get("/jobs?status=succeeded").json()["jobs"]
        for old in old_jobs:
            assert (old["kind"], old["family"], old["edits"]) == ("fit", old["id"], [])
            named = edit(old, names={"0": "first"}).raise_for_status().json()
            assert labels(named)["labels"] == labels(old)["labels"]
            assert labels(named)["cluster_names"][0] == "first"
            assert "first" in http.get(f"/jobs/{named['id']}/report").text
            if old["dataset_id"] is None:
                continue
            queued = edit(named, drop=[1], split={"0": 2}).raise_for_status()
            child = succeeded(http, queued.headers["Location"])
            before, after = (np.array(labels(job)["labels"]) for job in (old, child))
            assert set(after[before == 0]) == {0, child["n_clusters"] - 1}
            assert set(after[before == 1]) == {-1}
            assert (after[before > 1] == before[before > 1] - 1).all()
            assert "<h1>ICER report" in http.get(f"/jobs/{child['id']}/report").text

        for job in http.get("/jobs").json()["jobs"]:
            http.post(f"/jobs/{job['id']}/cancel")
        old = next(job for job in old_jobs if job["dataset_id"])
        http.delete(f"/datasets/{old['dataset_id']}").raise_for_status()
        refused = edit(old, drop=[1], split={"0": 2})
        assert refused.status_code == 409
        assert "data set has been deleted" in refused.json()["detail"]
        assert edit(old, names={"0": "still"}).json()["status"] == "succeeded"
