import json

import pytest

from icer_core.evidence.verdict import about_stability
from icer_core.export.stored_findings import upgrade_findings
from icer_core.export.without_samples import without_samples
from icer_core.reports.edits import Edit
from icer_core.result.renaming import rename_findings
from tests.support.programs import ROOT


@pytest.fixture
def findings():
    path = ROOT / "tests/releases/0.2.0/fit/results/findings.json"
    return upgrade_findings(json.loads(path.read_text()))


def test_the_verdict_and_the_warnings_take_the_new_names(findings):
    findings["clusters"][1]["stability"] = 0.2
    findings["warnings"] = about_stability(findings["clusters"])
    named = rename_findings(findings, Edit.parse({"names": {1: "NK"}}))
    assert "Cluster 1 (NK) is unstable" in named["warnings"][0]
    assert "cluster 1 (NK) falls apart" in named["verdict"]
    nameless = rename_findings(named, Edit.parse({"names": {1: ""}}))
    assert (nameless["cluster_names"], nameless["warnings"]) == (None, findings["warnings"])


def test_a_name_that_holds_a_sample_id_stays_out_of_the_default_report(findings):
    sample_id = findings["scatter"]["sample_ids"][-1]
    named = rename_findings(findings, Edit.parse({"names": {0: f"like {sample_id}", 1: "NK"}}))
    shown = without_samples(named | {"parent": sample_id})
    assert sample_id not in json.dumps(shown)
    assert shown["edits"][0]["words"] == "Named 0 (…) and 1 (NK)."
