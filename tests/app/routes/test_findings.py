import io
import json
from collections import Counter

import pandas as pd
import pytest

from icer_core.export.report import shown_findings
from tests.support.live import FEATURES, frames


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
    whole = get(live, "report?with_samples=true").text
    for text, with_samples in ((answer.text, False), (whole, True)):
        embedded = text.partition('id="findings">')[2].partition("</script>")[0]
        assert json.loads(embedded) == shown_findings(findings, with_samples)
    assert '"s59"' in whole
    assert '"s59"' not in answer.text


def test_the_characteristics_count_each_level_by_cluster(live):
    found = get(live, "characteristics").json()
    sheet = pd.read_csv(io.StringIO(get(live, "characteristics?format=csv").text))
    assert (sheet.columns.tolist(), len(sheet)) == (found["columns"], len(found["rows"]))
    annotation, level, *by_cluster, _, _ = found["rows"][0]
    assert (annotation, level) == ("site", "x")
    assert sorted(by_cluster) == ["0 (0.0%)", "0 (0.0%)", "20 (100.0%)"]


def test_a_feature_is_found_by_name_and_colours_the_map(live):
    assert get(live, "feature-names?search=G3").json()["features"] == [
        {"view": "rna", "feature": "g3"}
    ]
    shown = get(live, "findings").json()["scatter"]["sample_ids"]
    values = get(live, "feature-on-map?name=rna:g3").json()["values"]
    assert values == pytest.approx(frames()["rna"].g3[shown].tolist())
    assert "g3" in get(live, "figures/map?colour_by=g3").text
    assert live.http.get(f"{live.address}/feature-on-map?name=g4").status_code == 422
