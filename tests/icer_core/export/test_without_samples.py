import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from harness.workload import QUICK
from icer_core import read_dataset
from icer_core.evidence.associations import associate
from icer_core.export.report import render_report
from icer_core.export.stored_findings import upgrade_findings
from icer_core.options import Options
from icer_core.result.in_memory import fit_result
from tests.support.cohort import SURVIVAL, clinic

IDS = [f"TCGA-{i:02}-Q7" for i in range(63)]
LONER = 60  # a cluster of its own
SECRETS = ("TCGA", "Lovelace", "Huntington", "Atlantis", "7654", "103.25", "4321", "Zebra")
STORED = sorted(Path(__file__).parents[2].glob("releases/*/sqlite/results/*.findings.json"))


@pytest.fixture(scope="module")
def findings(tmp_path_factory):
    """Three clusters of 20, one of a single sample, and two samples with no view."""
    folder, rng, rows = tmp_path_factory.mktemp("cohort"), np.random.default_rng(0), np.arange(63)
    classes = np.where(rows == LONER, 3, rows % 3)
    for view in ("rna", "protein"):
        values = 20 * np.eye(4)[classes] + rng.normal(size=(63, 4))
        values[LONER + 1 :] = np.nan
        table = pd.DataFrame(values, IDS, [f"{view}_{j}" for j in range(4)])
        table.rename_axis("sample_id").to_csv(folder / f"{view}.csv")
    known = clinic(IDS).assign(
        site=np.array(["north", "south", "west", "Atlantis"])[classes],
        diagnosis=["Huntington", *["none"] * 62],
        patient=[f"Lovelace {i // 9}" for i in rows],
        MRN=7654000 + rows,
        origin=IDS,
        weight=["Zebra", *range(62)],
    )
    known.loc[IDS[LONER], ["age", "OS_MONTHS"]] = 103.25, 4321.0
    known.to_csv(folder / "clinic.csv")
    views = folder / "rna.csv", folder / "protein.csv"
    dataset = read_dataset(*views, annotations=folder / "clinic.csv")
    covariates = {"survival_covariates_from": "diagnosis,patient,stage"}
    guided = {"n_clusters": 4, "known_labels_from": "site"}
    options = Options.parse(QUICK | SURVIVAL | covariates | guided)
    findings = fit_result(dataset, options, "cpu").findings()
    assert sorted(cluster["size"] for cluster in findings["clusters"]) == [1, 20, 20, 20]
    return findings


def embedded(findings, **kind):
    report = render_report(findings, **kind)
    return json.loads(re.search(r'id="findings">(.*?)</script>', report)[1])


def texts_and_numbers(findings, **kind):
    """Less the long fractions, in which any digits turn up by chance."""
    return re.sub(r"\.\d{4,}", "", json.dumps(embedded(findings, **kind)))


def by_cluster(shown, name):
    return next(a["by_cluster"] for a in shown["associations"] if a["annotation"] == name)


def test_only_the_report_with_samples_holds_ids_and_single_annotations(findings):
    whole, default = texts_and_numbers(findings, with_samples=True), texts_and_numbers(findings)
    assert [secret for secret in SECRETS if secret not in whole] == []
    assert [secret for secret in SECRETS if secret in default] == []
    shown = embedded(findings)
    assert shown["scatter"]["annotations"] == shown["heat_map"]["annotations"] == {}


def test_what_many_samples_share_stays(findings):
    shown, sizes = embedded(findings), [cluster["size"] for cluster in findings["clusters"]]
    for name, row in {"site": "north", "stage": "late", "age": "median"}.items():
        stored = zip(by_cluster(findings, name)[row], sizes, strict=True)
        assert by_cluster(shown, name)[row] == [x if size > 1 else None for x, size in stored]
    assert [*by_cluster(shown, "diagnosis")] == ["none", "(1 rarer level)"]
    assert [*by_cluster(shown, "patient")] == [f"level {i}" for i in range(1, 8)]
    assert shown["verdict"] == findings["verdict"].replace(" (Atlantis)", "")
    assert {*shown["cluster_names"]} == {"north", "south", "west", None}
    assert len(shown["warnings"]) == len(findings["warnings"])
    assert any("'weight'" in warning for warning in shown["warnings"])
    assert shown["survival"]["p_value"] == findings["survival"]["p_value"]
    assert [curve["n_samples"] for curve in shown["survival"]["curves"]] == [20, 20, 20]
    assert shown["survival"]["n_events"] == sum(c["n_events"] for c in shown["survival"]["curves"])
    assert max(shown["survival"]["risk_times"]) <= 60
    assert "late" in [ratio["level"] for ratio in shown["survival"]["covariate_ratios"]]


def test_the_points_and_the_z_scores_stay_in_an_order_that_tells_nothing(findings):
    def points(scatter):
        return [*zip(scatter["x"], scatter["y"], scatter["labels"], scatter["shares"], strict=True)]

    def columns(heat_map):
        rows = [row for view in heat_map["views"] for row in view["values"]]
        return [*zip(heat_map["labels"], *rows, strict=True)]

    shown, scatter, heat_map = embedded(findings), findings["scatter"], findings["heat_map"]
    assert sorted(points(shown["scatter"])) == sorted(points(scatter))
    assert sorted(columns(shown["heat_map"])) == sorted(columns(heat_map))
    views = [v | {"values": [row[::-1] for row in v["values"]]} for v in heat_map["views"]]
    backwards = {
        "scatter": scatter | {k: x[::-1] for k, x in scatter.items() if isinstance(x, list)},
        "heat_map": heat_map | {"labels": heat_map["labels"][::-1], "views": views},
    }
    assert embedded(findings | backwards) == shown


@pytest.mark.parametrize(
    ("warning", "shown"),
    [
        (
            "In 'rna.csv', 'Ann Lee', \"O'Neil\" is unlike the others. Set ignore=rna.csv=Ann Lee.",
            "In 'rna.csv', '…', '…' is unlike the others. Set ignore=…",
        ),
        ("Write each with its batch, as in P9_BATCH.", "Write each with its batch, as in …_BATCH."),
        ("Write each with its file, as in P9_FILE.", "Write each with its file, as in …_FILE."),
        ("'P1.txt', 'rna.P2' list only some.", "'…', '…' list only some."),
        ("Set header_row=P1.csv=0 or keep=rna.csv=a.", "Set header_row=…=0 or keep=rna.csv=a."),
        (f"Such as {'x' * 70!r:.60}, 'P2' and more.", "Such as '…'"),
        ("The last sample of GSM7_P1.txt is a sum.", "The last sample of … is a sum."),
        (f"Sample {IDS[4]} is odd.", "Sample … is odd."),
        ("The model's view 'rna' has 12 gaps.", "The model's view 'rna' has 12 gaps."),
    ],
)
def test_a_warning_quotes_no_id_even_one_that_is_not_on_the_map(findings, warning, shown):
    assert embedded(findings | {"warnings": [warning]})["warnings"] == [shown]


@pytest.mark.parametrize(
    ("name", "levels", "stay"),
    [
        ("donor", ["D1", "D2"], False),
        ("case_submitter_id", ["a", "b"], False),
        ("PatientName", ["Ann", "Bob"], False),
        ("source", ["TCGA-01", "TCGA-02"], False),
        ("who", [*"abcdefghijklmno"], False),
        ("case", ["case", "control"], True),
        ("batch_id", ["1", "2"], True),
        ("sample_type", ["tumour", "normal"], True),
        ("plate", ["20231", "20232"], True),
    ],
)
def test_levels_keep_their_names_unless_they_identify_someone(findings, name, levels, stay):
    associations = associate({name: levels * (60 // len(levels))}, np.arange(60) // 15)
    clusters = [cluster | {"size": 15} for cluster in findings["clusters"]]
    shown = embedded(findings | {"associations": associations, "clusters": clusters})
    assert {*by_cluster(shown, name)} & {*levels} == ({*levels} if stay else set())


def test_the_only_value_in_a_large_cluster_is_not_given_as_its_median(findings):
    labels = np.array(findings["scatter"]["labels"])
    full, sparse = labels[:2]
    dose = np.where(labels == full, 0.5 + np.arange(61), np.nan)
    dose[1] = 77.75
    scatter = findings["scatter"] | {"annotations": {"dose": [x if x == x else None for x in dose]}}
    given = findings | {"associations": associate({"dose": dose}, labels), "scatter": scatter}
    medians = by_cluster(embedded(given), "dose")["median"]
    assert (medians[full], medians[sparse]) == (np.median(dose[labels == full]), None)


def test_a_confounded_batch_that_is_a_patient_is_numbered(findings):
    batch = {"column": "patient", "covariate": False, "batch": "Lovelace 6", "size": 7, "shift": 2}
    shown = embedded(findings | {"batch_from": "patient", "confounded_batches": [batch]})
    assert shown["confounded_batches"] == [batch | {"batch": "level 7"}]


def test_clusters_are_not_named_after_patients(findings):
    shown = embedded(findings | {"known_labels_from": "patient_id"})
    assert shown["cluster_names"] == [None] * 4


def test_a_table_of_similarities_does_not_name_samples_as_its_markers(findings):
    views = [view | {"n_features": 61} for view in findings["dataset"]["views"]]
    markers = [marker | {"feature": IDS[3]} for marker in findings["markers"]]
    given = findings | {"dataset": findings["dataset"] | {"views": views}, "markers": markers}
    assert "TCGA" not in texts_and_numbers(given)


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parts[-4]}-{path.name[:8]}")
def test_the_report_of_an_earlier_release_holds_no_id(path):
    findings = upgrade_findings(json.loads(path.read_text()))
    ids = [text for text in findings["scatter"]["sample_ids"] if not text.isdigit()]
    text = json.dumps(embedded(findings))
    assert [x for x in ids if re.search(rf"\b{re.escape(json.dumps(x)[1:-1])}\b", text)] == []
    assert embedded(findings, with_samples=True)["scatter"] == findings["scatter"]
