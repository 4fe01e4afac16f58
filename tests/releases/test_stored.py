"""What a release stored opens whole, and says what it said."""

import json
import shutil
import subprocess

import pytest

from harness.workload import QUICK, submit, succeeded
from icer_core import ICER
from tests.releases.models import PRESETS, ask_model
from tests.releases.questions import ask_service, assert_still_says
from tests.support.stacks import running_stack

ROUNDING = 1e-3  # between two CPUs


@pytest.mark.parametrize("preset", PRESETS)
def test_a_model_file_gives_the_answers_that_it_gave(release, preset, tmp_path):
    folder = release / "models"
    recorded = json.loads((folder / f"{preset}.json").read_text())
    model = ICER.load(folder / f"{preset}.safetensors")
    assert_still_says(ask_model(model, folder), recorded, ROUNDING)
    model.save(tmp_path / "again")
    assert_still_says(ask_model(ICER.load(tmp_path / "again"), folder), recorded, ROUNDING)


def test_a_service_serves_its_old_jobs_and_trains_on(request, release, backend, tmp_path):
    shutil.copytree(release / backend, tmp_path / "data")
    recorded = json.loads((release / backend / "answers.json").read_text())
    settings = {"ICER_LEASE_SECONDS": "600"}
    if backend == "postgres":
        postgres = request.getfixturevalue("postgres")
        url = settings["ICER_DATABASE_URL"] = postgres.new_database()
        restore = [postgres.programs / "pg_restore", "--no-owner", f"--dbname={url}", "icer.dump"]
        subprocess.run(restore, cwd=tmp_path / "data", check=True)

    with running_stack(request, "embedded", tmp_path, **settings) as stack:
        stack.start_trainer()
        jobs = {job["name"]: job for job in stack.http.get("/jobs").json()["jobs"]}
        assert [jobs[name]["status"] for name in ("failed", "cancelled")] == ["failed", "cancelled"]
        assert succeeded(stack.http, f"/jobs/{jobs['queued']['id']}")["n_clusters"] == 3
        answers = ask_service(stack.http)
        assert_still_says(answers["stored"], recorded["stored"])
        assert_still_says(answers["computed"], recorded["computed"], ROUNDING)
        assert "<h1>ICER report" in stack.http.get(f"/jobs/{jobs['default']['id']}/report").text

        assert succeeded(stack.http, submit(stack.http))["scores"]["acc"] == 1
        again = {"dataset_id": jobs["default"]["dataset_id"], **QUICK}
        assert succeeded(stack.http, stack.http.post("/jobs", data=again).headers["Location"])
