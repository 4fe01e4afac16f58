"""A script's folder comes first on its path, and often has an ``app`` and a ``worker`` of its own.

The service's packages are ``icer_app`` and ``icer_worker``, so neither hides the other.
"""

import json
import sys

from harness.workload import QUICK
from tests.support.jobs import as_flags
from tests.support.live import KEY, SAMPLE_IDS, frames
from tests.support.programs import run

SCRIPT = """
import json, sys

import app, worker
from icer import Client
from icer.cli import main

for arguments in json.loads(sys.argv[1]):
    assert not main(arguments, standalone_mode=False), arguments
with Client() as client:
    client.job(sys.argv[2]).predict("rna.csv").to_csv("asked.csv")

import icer.service, icer_app.gateway, icer_worker.work  # what `icer serve` runs

assert sys.modules["app"].MINE and sys.modules["worker"].MINE
"""


def test_the_client_the_commands_and_the_service_work_beside_a_users_app_and_worker(live, tmp_path):
    for name in ("app", "worker"):
        (tmp_path / f"{name}.py").write_text("MINE = True")
    (tmp_path / "analysis.py").write_text(SCRIPT)
    frames()["rna"].to_csv(tmp_path / "rna.csv")
    commands = [
        ["inspect", "rna.csv"],
        ["fit", "rna.csv", *as_flags(QUICK), "--out=here"],
        ["predict", "here", "rna.csv", "--out=predicted.csv"],
        ["submit", "rna.csv", *as_flags(QUICK), "--out=served"],
    ]
    settings = {"ICER_URL": live.url, "ICER_API_KEY": KEY, "ICER_DEVICE": "cpu"}
    script = [sys.executable, "analysis.py", json.dumps(commands), live.job_id]
    done = run(script, tmp_path, PYTHONSAFEPATH="", **settings)

    assert done.returncode == 0, done.stderr
    assert f"Samples: {len(SAMPLE_IDS)}" in done.stdout
    for name in ("here/labels.csv", "served/labels.csv", "predicted.csv", "asked.csv"):
        assert len((tmp_path / name).read_text().splitlines()) == 1 + len(SAMPLE_IDS)
    for folder in ("here", "served"):
        assert "ICER report" in (tmp_path / folder / "report.html").read_text()
