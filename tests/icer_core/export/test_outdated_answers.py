"""Answers of 0.2.0 that may be false keep their values, and say so."""

import json
from pathlib import Path

import pytest

from icer.terminal.summaries import summary_text
from icer_core.export.stored_findings import upgrade_findings

STORED = Path(__file__).parents[2] / "releases" / "0.2.0" / "fit" / "results" / "findings.json"


@pytest.fixture
def stored():
    findings = json.loads(STORED.read_text())
    findings["options"]["batch_from"] = findings["batch_from"]
    return findings


def test_sound_answers_are_not_marked(stored):
    assert not {"survival", "batch"} & {*upgrade_findings(stored)["needs_new_fit"]}


def test_survival_of_only_the_dead_is_marked(stored):
    stored["survival"]["n_events"] = stored["survival"]["n_samples"]
    assert "may mislead" in summary_text(upgrade_findings(stored))


def test_survival_with_a_cluster_of_two_is_marked(stored):
    stored["survival"]["curves"][0]["n_samples"] = 2
    assert "survival" in upgrade_findings(stored)["needs_new_fit"]


def test_a_correction_that_nobody_asked_for_is_marked(stored):
    stored["options"]["batch_from"] = None
    assert "unasked" in summary_text(upgrade_findings(stored))
