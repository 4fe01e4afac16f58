import json
from pathlib import Path

import numpy as np
import pytest

from icer_core.evidence.associations import associate
from icer_core.export.stored_findings import upgrade_findings
from icer_core.export.without_samples import without_samples

STORED = Path(__file__).parents[2] / "releases" / "0.2.0" / "fit" / "results" / "findings.json"


@pytest.mark.parametrize(
    ("name", "levels", "stay"),
    [
        ("origin", ["HD11", "HD12", "CLL03", "CLL07"], False),
        ("source", [f"K{i}" for i in range(1, 7)], False),
        ("who", ["Ada Lovelace", "Emmy Noether", "Noether, Max"], False),
        ("link", ["48213", "48377", "51002"], False),
        ("T", ["T1", "T2", "T3", "T4"], True),
        ("dose", ["10", "20", "40"], True),
        ("PAM50", ["Basal", "Her2", "Luminal A"], True),
        ("annotation", ["CD14 Mono", "CD16 Mono", "NK"], True),
        ("hospital", ["New York", "San Diego"], True),
        ("year_of_diagnosis", ["2019", "2020"], True),
        ("sequencing_run", ["R101", "R102"], True),
    ],
)
def test_levels_that_look_like_people_are_numbered_under_any_neutral_name(name, levels, stay):
    associations = associate({name: levels * (120 // len(levels))}, np.arange(120) // 40)
    findings = upgrade_findings(json.loads(STORED.read_text())) | {"associations": associations}
    [shown] = without_samples(findings)["associations"]
    assert {*shown["by_cluster"]} & {*levels} == ({*levels} if stay else set())
