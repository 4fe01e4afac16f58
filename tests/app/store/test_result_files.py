import json
import os
from pathlib import Path

import pytest

from icer_app.store import attempts, erasure, installation
from icer_app.store.attempts import PendingUpdate
from icer_app.store.errors import StateError
from icer_app.store.jobs import get_job
from icer_app.store.keys import result_key
from icer_app.store.result_files import read_findings, save_ablation
from icer_app.sweeper import sweep
from tests.support.jobs import claim, queue_job, result

FINDINGS = min(Path(__file__).parents[2].glob("releases/0.1.0/sqlite/results/*.findings.json"))


def store_findings(blobs, attempt, format_version=1):
    key = result_key(attempt.stem, "findings.json")
    with blobs.scratch() as folder:
        findings = json.loads(FINDINGS.read_text())
        findings |= {"format_version": format_version, "attempt": attempt.number}
        (folder / "file").write_text(json.dumps(findings))
        blobs.put(key, folder / "file")
    return key


def results(blobs):
    return sorted(key for key, _ in blobs.find("results/"))


def test_a_late_file_of_a_lost_attempt_is_never_served_and_is_pruned(database, blobs):
    queue_job(database, blobs)
    lost = claim(database)
    attempts.crash(database, lost, PendingUpdate(), "its worker stopped answering")
    winner = claim(database)
    kept = store_findings(blobs, winner)
    erasure.discard_uncommitted(database, blobs, winner)  # it has yet to commit
    attempts.succeed(database, winner, PendingUpdate(), result())
    store_findings(blobs, lost)

    assert read_findings(blobs, get_job(database, "", lost.job_id))["attempt"] == 2
    for attempt in (lost, winner):
        erasure.discard_uncommitted(database, blobs, attempt)
    assert results(blobs) == [kept]


def test_an_ablation_among_a_results_own_files_is_served_unless_it_has_changed(
    settings, database, blobs
):
    queue_job(database, blobs)
    store_findings(blobs, attempt := claim(database))
    attempts.succeed(database, attempt, PendingUpdate(), result())
    job = get_job(database, "", attempt.job_id)
    before = read_findings(blobs, job)
    path = settings.data_dir / result_key(attempt.stem, "ablation.json")
    save_ablation(ablation := [{"view": "rna", "changed": 0.25}], path)
    assert read_findings(blobs, job)["ablation"] == ablation
    path.write_bytes(path.read_bytes().replace(b"0.25", b"0.75"))
    assert read_findings(blobs, job) == before


def test_the_sweep_takes_only_old_files_that_no_result_stands_on(settings, database, blobs):
    installation.bind(database, blobs)
    for _ in range(3):
        queue_job(database, blobs)
    succeeded, running, cancelled = (claim(database) for _ in range(3))
    keys = [store_findings(blobs, attempt) for attempt in (succeeded, running, cancelled)]
    attempts.succeed(database, succeeded, PendingUpdate(), result())
    attempts.cancel(database, "", cancelled.job_id)
    (settings.data_dir / "results" / "mine.json").touch()
    list(sweep(database, blobs, settings))
    assert results(blobs) == sorted([*keys, "results/mine.json"])

    for key in results(blobs):
        os.utime(settings.data_dir / key, (0, 0))
    assert len(list(sweep(database, blobs, settings))) == 1
    assert results(blobs) == sorted([*keys[:2], "results/mine.json"])


@pytest.mark.parametrize("backend", ["sqlite"])
def test_findings_of_a_later_format_ask_for_an_upgrade(database, blobs):
    queue_job(database, blobs)
    attempt = claim(database)
    store_findings(blobs, attempt, format_version=99)
    attempts.succeed(database, attempt, PendingUpdate(), result())
    with pytest.raises(StateError, match=r"format 99.*Upgrade"):
        read_findings(blobs, get_job(database, "", attempt.job_id))
