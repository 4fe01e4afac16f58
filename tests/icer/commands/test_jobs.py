import json

import pandas as pd
import pytest

from harness.servers import free_port, wait_for
from harness.workload import QUICK
from icer_app.store.keys import dataset_key
from icer_core.reading.run_files import OF_EVERY_RUN
from tests.support.jobs import ENDLESS, as_flags

TABLES = ["rna.csv", "@protein.csv"]


def test_fit_and_submit_show_progress_and_write_the_same_results(icer, tmp_path):
    here = icer("fit", *TABLES, *as_flags(QUICK), "--out=here")
    served = icer("submit", *TABLES, *as_flags(QUICK), "--out=served", "--json")
    for outcome, folder in ((here, "here"), (served, "served")):
        assert outcome.exit_code == 0, outcome.stderr
        assert "I_psi" in outcome.stderr
        assert {path.name for path in (tmp_path / folder).iterdir()} == set(OF_EVERY_RUN)
    for name in ("labels.csv", "contributions.csv", "markers.csv"):
        tables = [pd.read_csv(f"{folder}/{name}") for folder in ("here", "served")]
        pd.testing.assert_frame_equal(*tables, atol=1e-3)
        assert not tables[0].astype(str).stack().str.match("[=@]").any()
    assert "60 samples in 3 clusters" in here.stdout
    assert r"rna/<b>\x1b[2J" in here.stdout
    summary = json.loads(served.stdout)
    assert (summary["status"], len(summary["clusters"])) == ("succeeded", 3)


def test_a_job_is_listed_followed_and_cancelled(icer):
    job_id = icer(
        "submit", *TABLES, *as_flags(ENDLESS), "--no-wait", "--name=\x9b2J"
    ).stdout.strip()
    try:
        wait_for(lambda: "epoch" in icer("status", job_id).stdout, "training to start")
        [line] = icer("jobs", "--status=running").stdout.splitlines()[1:]
        assert (line.split()[0], line.split()[-1]) == (job_id, r"\x9b2J")
        assert json.loads(icer("jobs", "--limit=1", "--json").stdout)["jobs"][0]["id"] == job_id
        early = icer("status", job_id, "--out=early")
        assert (early.exit_code, "Add --wait" in early.stderr) == (1, True)
    finally:
        assert icer("cancel", job_id).exit_code == 0
    for flags in ([], ["--wait"]):
        outcome = icer("status", job_id, "--json", *flags)
        assert (outcome.exit_code, json.loads(outcome.stdout)["status"]) == (4, "cancelled")


def test_a_failed_job_gives_its_reason_and_exit_code_3(icer, live):
    blocker = icer("submit", *TABLES, *as_flags(ENDLESS), "--no-wait").stdout.strip()
    try:
        job = json.loads(icer("submit", *TABLES, "-k", "3", "--no-wait", "--json").stdout)
        (live.folder / dataset_key(job["dataset_id"])).unlink()
    finally:
        icer("cancel", blocker)
    outcome = icer("status", job["id"], "--wait")
    assert outcome.exit_code == 3
    assert "cannot find the job's data set" in outcome.stderr


def test_an_absent_service_gives_exit_code_5(icer):
    outcome = icer("jobs", f"--url=http://ann:password@127.0.0.1:{free_port()}")
    assert outcome.exit_code == 5
    assert "icer serve" in outcome.stderr
    assert "password" not in outcome.stderr


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        (["fit", *TABLES, "-k", "61"], "only 60 samples"),
        (["fit", *TABLES, "-k", "3", "--out=rna.csv/results"], "Cannot write"),
        (["fit", *TABLES, "-k", "3", "--labels=labels.csv", "--out=."], "overwrite labels.csv"),
        (["submit", *TABLES, "-k", "many"], "or auto"),
        (["submit", *TABLES, "-k", "3", "--key=wrong"], "not one of ICER_API_KEYS"),
        (["status", "\x1b[2J"], "not a job's ID"),
    ],
)
def test_a_refusal_names_the_cause_and_writes_nothing(icer, tmp_path, arguments, phrase):
    (tmp_path / "labels.csv").write_text("the user's own")
    outcome = icer(*arguments)
    assert (outcome.exit_code, outcome.stdout) == (1, "")
    assert phrase in outcome.stderr
    assert len(list(tmp_path.iterdir())) == 3


def test_the_summary_shows_which_annotation_the_clusters_follow(icer, live):
    parts = icer("status", live.job_id, "--out=results").stdout.split("\n\n")
    [table] = [part for part in parts if part.split()[:2] == ["annotation", "strength"]]
    strengths = dict(line.split()[:2] for line in table.splitlines())
    assert float(strengths["site"]) > 0.9 > 0.2 > float(strengths["batch"])


def test_usage_counts_your_jobs_and_only_an_operator_lists_anothers(icer):
    [own] = json.loads(icer("usage", "--json").stdout)["owners"]
    assert (own["owner"], own["jobs"] > 0) == ("ann", True)
    assert f"{own['stored_bytes']:,}" in icer("usage").stdout
    assert icer("jobs", "--owner", "ann").stdout == icer("jobs").stdout
    refused = icer("jobs", "--owner", "*")
    assert (refused.exit_code, "ICER_OPERATORS" in refused.stderr) == (1, True)
