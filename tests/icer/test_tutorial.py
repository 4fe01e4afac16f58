"""The commands and the Python of docs/tutorial.md, in their order."""

import re
import shlex
import sys

from tests.support.live import KEY
from tests.support.programs import ROOT, run

TUTORIAL = (ROOT / "docs" / "tutorial.md").read_text()
BLOCKS = re.findall(r"^```(\w+)\n(.*?)^```", TUTORIAL, re.DOTALL | re.MULTILINE)


def test_the_tutorial_leads_from_three_tables_to_new_samples_labels(live, tmp_path):
    steps = [
        f"{shlex.quote(sys.executable)} -c {shlex.quote(text)}" if kind == "python" else text
        for kind, text in BLOCKS
        if kind in ("sh", "python")
    ]
    settings = {"ICER_URL": live.url, "ICER_API_KEY": KEY, "ICER_DEVICE": "cpu"}
    done = run(["sh", "-ec", "\n".join(steps)], tmp_path, **settings)
    assert done.returncode == 0, done.stderr

    summary, predictions = (text.splitlines() for kind, text in BLOCKS if kind == "text")
    assert {summary[0], summary[-1], predictions[0]} <= set(done.stdout.splitlines())
    assert float(re.search(r"ACC ([\d.]+)", done.stdout)[1]) > 0.85
    here = re.findall(r"^(wine-\d+),(\d),", done.stdout, re.MULTILINE)
    served = re.findall(r"^(wine-\d+) +(\d) ", done.stdout, re.MULTILINE)
    assert here == served
    assert len({label for _, label in here}) == 3  # the new wines are one of each cultivar
    assert "follow the annotation 'cultivar'" in done.stderr
    assert re.search(r"succeeded .* wine$", done.stdout, re.MULTILINE)
