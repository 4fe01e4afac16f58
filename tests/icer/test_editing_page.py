"""The commands and the Python of docs/editing.md."""

import json
import re
import sys

import pytest

from tests.support.live import KEY
from tests.support.programs import ROOT, run

pytestmark = pytest.mark.slow

PAGE = (ROOT / "docs" / "editing.md").read_text()
NAMES = ["kind A", "kind B", None, None]


def blocks(kind):
    return "\n".join(re.findall(rf"^```{kind}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE))


def check(command, folder, **settings):
    done = run(command, folder, ICER_DEVICE="cpu", **settings)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_commands_lead_from_auto_to_new_samples_with_names(tmp_path):
    printed = check(["sh", "-ec", blocks("sh")], tmp_path)
    named = json.loads((tmp_path / "wine/named/findings.json").read_text())
    assert named["cluster_names"] == NAMES
    assert named["n_dropped"] > 0
    assert "sample_id,label,confidence,name,dropped" in printed


def test_the_python_edits_an_estimator_and_a_job(live, tmp_path):
    check(["icer", "example", "--tables", "wine"], tmp_path)
    command = [sys.executable, "-c", blocks("python")]
    printed = check(command, tmp_path / "wine", ICER_URL=live.url, ICER_API_KEY=KEY)
    assert str(NAMES) in printed
    assert printed.count("<Job ") == 2  # the family
