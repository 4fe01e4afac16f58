"""What a release stored opens whole, and says what it said."""

import copy
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from harness.workload import QUICK, submit, succeeded
from icer.cli import main
from icer_core import ICER, InputError
from tests.releases.models import PRESETS, ask_model
from tests.releases.questions import as_columns, ask_service, assert_still_says, folder_commands
from tests.support.stacks import running_stack

HERE = Path(__file__).parent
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
    folder = HERE / "0.1.0" / "models"
    model, views = (
        ICER.load(folder / f"{preset}.safetensors"),
        dict(np.load(folder / "samples.npz")),
    )
    assert model.stability(views).between(0, 1).all()
    assert model.markers(views).n_values.min() >= 3
    for question in (model.outliers, model.ablation, model.verdict):
        with pytest.raises(InputError, match="needs a new fit"):
            question(views)


def without_unstored_verdicts(stored):
    """A verdict that takes in a later ablation is written on request, so its words may change."""
    stored = copy.deepcopy(stored)
    for route in [route for route in stored if route.endswith("/ablation")]:
        job = route.removesuffix("/ablation")
        del stored[f"{job}/findings"]["verdict"], stored[f"{job}/verdict"]["verdict"]
    return stored


@pytest.mark.slow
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
        http = stack.http
        http.headers.update(recorded.get("headers", {}))
        stack.start_trainer()
        if "Authorization" in http.headers:
            assert http.get("/jobs", headers={"Authorization": "Bearer other"}).status_code == 401
        jobs = {job["name"]: job for job in http.get("/jobs").json()["jobs"]}
        assert [jobs[name]["status"] for name in ("failed", "cancelled")] == ["failed", "cancelled"]
        assert succeeded(http, f"/jobs/{jobs.pop('queued')['id']}")["n_clusters"] == 3
        answers = ask_service(http, release / "inputs")
        assert_still_says(answers["stored"], without_unstored_verdicts(recorded["stored"]))
        assert_still_says(answers["computed"], recorded["computed"], ROUNDING)

        finished = [job for job in jobs.values() if job["status"] == "succeeded"]
        for old in (f"/jobs/{job['id']}" for job in finished):
            assert "<h1>ICER report" in http.get(f"{old}/report").text
            assert http.get(f"{old}/compare/{old.removeprefix('/jobs/')}").json()["agreement"] == 1
            if release.name == "0.1.0":
                for route in ("verdict", "ablation", "alternatives", "outliers"):
                    assert "needs a new fit" in http.get(f"{old}/{route}").json()["detail"]

        assert succeeded(http, submit(http))["scores"]["acc"] == 1
        for dataset in recorded["stored"]["/datasets"]["datasets"]:
            again = http.post("/jobs", data={"dataset_id": dataset["id"], **QUICK})
            assert succeeded(http, again.headers["Location"])["n_clusters"] == 3


@pytest.mark.parametrize("fit", sorted(HERE.glob("*/fit")), ids=lambda fit: fit.parent.name)
def test_the_commands_say_of_a_folder_of_results_what_they_said(fit, tmp_path):
    def icer(*arguments):
        done = CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.stdout

    folder = shutil.copytree(fit / "results", tmp_path / "results")
    recorded = json.loads((fit / "answers.json").read_text())
    answers = {
        name: json.loads(icer(*arguments))
        for name, arguments in folder_commands(folder, fit.with_name("inputs")).items()
    }
    assert_still_says(answers, recorded, ROUNDING)
    labels = as_columns((folder / "labels.csv").read_text())["label"]
    assert answers["predict"]["labels"] == [*map(int, labels)]
    for name in ("heat-map", "survival", "map", "shares"):
        icer("figure", folder, name, "--out", tmp_path / f"{name}.svg")
        assert "<svg" in (tmp_path / f"{name}.svg").read_text()


def test_an_earlier_releases_model_does_not_pull_rows_that_lack_features_to_the_middle(release):
    model = ICER.load(release / "models" / "default.safetensors").model_
    rows = np.load(release / "models" / "samples.npz")["continuous"]
    rows, preparation = rows[~np.isnan(rows).any(axis=1)], model.preparations[0]
    whole, half = preparation.apply(rows), preparation.without(np.arange(3)).apply(rows)
    with_means = preparation.apply(np.where(np.arange(6) < 3, np.nan, rows))
    assert np.square(half - whole).mean() < 0.7 * np.square(with_means - whole).mean()
