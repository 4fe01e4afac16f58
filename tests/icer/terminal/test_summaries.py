import json
from pathlib import Path

import pytest

from icer.terminal.summaries import summary_text
from icer_core.export.stored_findings import upgrade_findings

RELEASES = Path(__file__).parents[2] / "releases"


@pytest.fixture
def study():
    paths = RELEASES.glob("0.2.0/sqlite/results/*.findings.json")
    stored = (json.loads(path.read_text()) for path in paths)
    return upgrade_findings(next(findings for findings in stored if findings["survival"]))


def lines_with(text, findings):
    return [" ".join(line.split()) for line in summary_text(findings).splitlines() if text in line]


def test_a_tiny_cluster_gets_no_stability_and_no_hazard_ratio(study):
    assert lines_with("too few to judge", study) == []
    study["clusters"][2]["size"] = 2
    study["survival"]["hazard_ratios"][0]["too_few"] = True
    cluster, survival = lines_with("too few to judge", study)
    assert cluster.startswith("2 2 too few to judge -")
    assert survival.endswith("too few to judge")


def test_a_cluster_that_comes_from_one_batch_is_shown_with_its_figures(study):
    site = next(a for a in study["associations"] if a["annotation"] == "site")
    found = {"cluster": 2, "levels": ["north"], "fraction": 0.95, "others_fraction": 0.2}
    site["concentrated"] = [found | {"p_value": 1e-6}]
    assert lines_with("north", study) == ["2 site: north 95% 20%"]


def test_a_stability_that_was_told_the_known_labels_is_doubted(study):
    assert len(lines_with("stability is too high", study)) == 1
    assert lines_with("stability is too high", study | {"needs_new_fit": []}) == []
