import io
from collections import Counter

import pandas as pd

from icer_core.export.report import render_report
from tests.support.live import FEATURES


def get(live, route):
    return live.http.get(f"{live.address}/{route}").raise_for_status()


def test_the_findings_agree_with_the_job_and_its_other_results(live):
    job, findings = live.http.get(live.address).json(), get(live, "findings").json()
    for key in ("options", "n_clusters", "dataset", "warnings", "version"):
        assert findings[key] == job[key]
    assert findings["contributions"] == get(live, "contributions").json()["views"]
    sizes = {c["cluster"]: c["size"] for c in get(live, "clusters").json()["clusters"]}
    assert sizes == Counter(get(live, "labels").json()["labels"])


def test_auto_shows_its_choice_and_the_evidence(live):
    found = get(live, "candidates").json()
    assert found["n_clusters"] == 3
    assert [candidate["n_clusters"] for candidate in found["candidates"]] == [2, 3, 4, 5]


def test_an_annotation_that_the_clusters_follow_stands_out(live):
    site, batch = get(live, "associations").json()["associations"]
    assert (site["annotation"], batch["annotation"]) == ("site", "batch")
    assert site["strength"] > 0.9 > 0.2 > batch["strength"]
    assert "'site'" in live.http.get(live.address).json()["warnings"][0]


def test_markers_are_named_and_no_name_is_a_formula_in_csv(live):
    markers = pd.DataFrame(get(live, "features").json()["markers"])
    strongest = markers[markers.view == "rna"].groupby("cluster").first()
    assert set(strongest.feature) == set(FEATURES[:3])
    sheet = pd.read_csv(io.StringIO(get(live, "features?format=csv").text))
    escaped = markers.replace({"@protein": "'@protein", "=gene()": "'=gene()"})
    pd.testing.assert_frame_equal(sheet, escaped)


def test_the_contributions_come_as_csv_too(live):
    views = get(live, "contributions").json()["views"]
    text = get(live, "contributions?format=csv").text
    sheet = pd.read_csv(io.StringIO(text), float_precision="round_trip")
    assert sheet.view.tolist() == ["rna", "'@protein"]
    assert sheet.share.tolist() == [view["share"] for view in views]


def test_the_report_draws_the_findings(live):
    answer = get(live, "report")
    assert answer.headers["Content-Type"] == "text/html; charset=utf-8"
    findings = get(live, "findings").json()
    assert answer.text == render_report(findings)
    whole = get(live, "report?with_samples=true").text
    assert whole == render_report(findings, with_samples=True)
    assert '"s59"' in whole
    assert '"s59"' not in answer.text
