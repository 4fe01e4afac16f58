"""What a release stored opens whole, and says what it said."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from harness.workload import QUICK, submit, succeeded
from icer_core import ICER, InputError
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


@pytest.mark.filterwarnings("ignore::icer_core.IcerWarning")
@pytest.mark.parametrize("preset", PRESETS)
def test_a_model_of_the_first_release_says_which_answers_need_a_new_fit(preset):
    folder = Path(__file__).with_name("0.1.0") / "models"
    model, views = (
        ICER.load(folder / f"{preset}.safetensors"),
        dict(np.load(folder / "samples.npz")),
    )
    assert model.stability(views).between(0, 1).all()
    assert model.markers(views).n_values.min() >= 3
    for question in (model.outliers, model.ablation, model.verdict):
        with pytest.raises(InputError, match="needs a new fit"):
            question(views)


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
        old = f"/jobs/{jobs['default']['id']}"
        assert "<h1>ICER report" in stack.http.get(f"{old}/report").text
        for route in ("findings", "features", "candidates", "clusters"):
            assert answers["stored"][f"{old}/{route}"] == recorded["stored"][f"{old}/{route}"]
        if answers["stored"][f"{old}/findings"]["format_version"] == 1:
            for route in ("verdict", "ablation", "alternatives", "outliers"):
                assert "needs a new fit" in stack.http.get(f"{old}/{route}").json()["detail"]
        assert stack.http.get(f"{old}/compare/{jobs['paper']['id']}").json()["agreement"] == 1

        assert succeeded(stack.http, submit(stack.http))["scores"]["acc"] == 1
        again = {"dataset_id": jobs["default"]["dataset_id"], **QUICK}
        assert succeeded(stack.http, stack.http.post("/jobs", data=again).headers["Location"])
