import json
from pathlib import Path

import pytest
from pydantic import TypeAdapter

from icer_core import InputError
from icer_core.export.stored_findings import upgrade_findings
from icer_core.reports.findings import FINDINGS_VERSION, Findings
from tests.releases.questions import assert_still_says

STORED = sorted(Path(__file__).parents[2].glob("releases/*/sqlite/results/*.findings.json"))


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parts[-4]}-{path.name[:8]}")
def test_stored_findings_gain_every_key_and_keep_every_value(path):
    stored = json.loads(path.read_text())
    findings = upgrade_findings(stored)
    assert stored == json.loads(path.read_text())
    assert TypeAdapter(Findings).validate_python(findings) == findings
    assert_still_says(findings, stored)
    assert upgrade_findings(findings) == findings
    assert ("verdict" in findings["needs_new_fit"]) == (findings["verdict"] is None)


def test_an_alternative_of_the_second_format_needs_no_new_fit():
    stored = json.loads(STORED[0].read_text()) | {"alternatives": [{"number": 1}]}
    assert upgrade_findings(stored | {"format_version": 2})["needs_new_fit"] == []


@pytest.mark.parametrize(("plate", "outdated"), [(20230.0, ["codes"]), (2023.0, [])])
def test_codes_that_the_second_format_may_have_merged_need_a_new_fit(plate, outdated):
    stored = json.loads(STORED[0].read_text()) | {"format_version": 2}
    stored["scatter"]["annotations"] = {"site": ["a", None], "plate": [None, plate]}
    assert upgrade_findings(stored)["needs_new_fit"] == outdated


def test_the_findings_of_a_later_release_ask_for_an_upgrade():
    with pytest.raises(InputError, match=f"reads up to format {FINDINGS_VERSION}. Upgrade ICER"):
        upgrade_findings({"format_version": FINDINGS_VERSION + 1})
