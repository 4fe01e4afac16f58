"""The commands in docs/operations.md back up a busy service, and restore it somewhere else."""

import re
import shutil

import pytest

from harness.stack import MODES
from harness.workload import submit
from tests.support.jobs import LONG
from tests.support.programs import ROOT, run
from tests.support.servers import cannot_run
from tests.support.stacks import outcome, running_stack, start_and_pause


def follow_the_manual(comment, folder, settings, programs):
    """Run the block of commands that starts with this comment."""
    manual = (ROOT / "docs" / "operations.md").read_text()
    [script] = re.findall(rf"```sh\n# {comment}\n(.*?)```", manual, re.DOTALL)
    done = run(["sh", "-ec", f'PATH="{programs}:$PATH"\n{script}'], folder, **settings)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("mode", MODES)
def test_a_restored_service_has_the_results_and_finishes_the_job_that_ran(request, mode, tmp_path):
    old, new, kind, programs = tmp_path / "old", tmp_path / "new", "SQLite", tmp_path
    old.mkdir()
    new.mkdir()
    restored = {"ICER_DATA_DIR": str(new / "data")}
    if mode == "distributed":
        postgres = request.getfixturevalue("postgres")
        kind, programs = "Postgres", postgres.programs
        restored["ICER_DATABASE_URL"] = postgres.new_database()
    elif not shutil.which("sqlite3"):
        cannot_run("Install the sqlite3 command: apt install sqlite3")

    with running_stack(request, mode, old) as stack:
        trainer = stack.start_trainer()
        finished = submit(stack.http, fields=LONG)
        expected = outcome(stack.http, finished)
        running, _ = start_and_pause(stack.http, trainer)
        follow_the_manual(f"Back up {kind}", tmp_path, stack.settings, programs)
    shutil.rmtree(old)

    follow_the_manual(f"Restore {kind}", tmp_path, restored, programs)
    with running_stack(request, mode, new, **restored) as stack:
        stack.start_trainer()
        assert outcome(stack.http, finished) == outcome(stack.http, running) == expected
        assert stack.http.get(running).json()["attempt"] == 2
        assert stack.http.get(f"{finished}/model").status_code == 200
