"""Editing a job's clusters and asking for its analyses, in Chromium against ``icer serve``."""

import io
import json
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from harness.workload import QUICK, submit, succeeded
from tests.support.browsing import (
    END_TAG,
    card,
    click_on_map,
    download,
    download_csv,
    drop,
    fits_a_phone,
    rows,
    shown_texts,
    visit,
)
from tests.support.jobs import ENDLESS
from tests.support.live import as_files
from tests.support.programs import serving

pytestmark = pytest.mark.slow

TYPES = np.arange(150) % 5
IDS = [f"cell-{i}" for i in range(150)]


def cells(seed):
    """Five types, each with its own gene and protein."""
    rng = np.random.default_rng(seed)
    return {
        view: pd.DataFrame(10 * np.eye(5, 8)[TYPES] + rng.normal(size=(150, 8)), IDS)
        .add_prefix(prefix)
        .rename_axis("sample_id")
        for view, prefix in {"rna": "CD", "protein": "anti-CD"}.items()
    }


@pytest.fixture(scope="module")
def http(tmp_path_factory):
    folder = tmp_path_factory.mktemp("editing")
    with serving(folder, ICER_DEVICE="cpu", ICER_HELPER_PROCESSES="1") as (http, _):
        yield http


@pytest.fixture(scope="module")
def address(http):
    fields = QUICK | {"n_clusters": "auto", "max_clusters": 6}
    address = http.post("/jobs", files=as_files(cells(0)), data=fields).headers["Location"]
    succeeded(http, address)
    return address


def sizes(page):
    return [int(cells[1]) for cells in rows(page, "Size, stability and confidence")]


def edit(page, button, words):
    page.get_by_role("button", name=button, exact=True).click()
    expect(card(page, "Family").locator("[aria-current]")).to_contain_text(words)


def test_from_a_blank_k_to_named_types_a_report_and_new_cells(page, http, address):
    visit(page, http, address)
    assert {"K = 2", "K = 6"} < shown_texts(page, "resolutions")
    expect(page.get_by_role("button", name="Take K = 5")).to_be_disabled()
    edit(page, "Take K = 4", "Took the resolution of 4 clusters.")
    assert sorted(sizes(page)) == [30, 30, 30, 60]

    page.get_by_label(f"Select cluster {sizes(page).index(60)}").check()
    expect(page.get_by_role("button", name="Merge")).to_be_disabled()
    edit(page, "Split", "into 2.")
    assert sizes(page) == [30] * 5
    for cluster in (1, 3):
        click_on_map(page, f"chart.numbers.find(number => number.cluster === {cluster})")
        expect(page.get_by_label(f"Select cluster {cluster}")).to_be_checked()
    edit(page, "Merge", "Merged 1 and 3.")
    expect(card(page, "Family")).to_contain_text("The former 1 and 3 are now cluster 1.")
    page.get_by_role("button", name="Compare with its parent").click()
    assert rows(page, "These clusters against rna, protein")[1] == ["1", "0", "30", "0", "30", "0"]
    page.get_by_label("Select cluster 0").check()
    edit(page, "Drop", "Dropped 0.")
    assert sizes(page) == [60, 30, 30]

    names = [END_TAG[:20], "=T細胞", "$B$"]
    page.get_by_role("button", name="Name…").click()
    for cluster, name in enumerate(names):
        page.get_by_label(f"Name of cluster {cluster}").fill(name)
    edit(page, "Save names", "Named 0")
    titles = {f"{cluster} ({name})" for cluster, name in enumerate(names)}
    assert titles < shown_texts(page, "dot-plot")
    report = download(page, "Report")
    assert json.dumps(names[1]).encode() in report
    assert b"cell-1" not in report

    labels = http.get(f"{page.url.partition('#')[2]}/labels").json()["labels"]
    drop(page, {"rna": cells(1)["rna"][:5]})
    expected = [
        f"{k} {names[k]}" if k >= 0 else "none: its cluster was dropped" for k in labels[:5]
    ]
    assert [cells[1] for cells in rows(page, "New samples' labels")] == expected
    assert {row["name"] for row in download_csv(page, "Download new-labels.csv")} == {
        *("", names[0], "'=T細胞", "$B$")
    }
    assert fits_a_phone(page)
    card(page, "Family").get_by_role("link", name="The fit").click()
    expect(card(page, "Family").locator("[aria-current]")).to_have_text("The fit")
    assert sizes(page) == [30] * 5


def test_an_edit_that_leaves_nothing_is_refused_with_no_job(page, http, address):
    before = len(http.get("/jobs").json()["jobs"])
    visit(page, http, address)
    for cluster in range(5):
        page.get_by_label(f"Select cluster {cluster}").check()
    page.get_by_role("button", name="Drop", exact=True).click()
    expect(page.locator(".editor").get_by_role("alert")).to_contain_text("leaves nothing")
    assert len(http.get("/jobs").json()["jobs"]) == before


def test_a_feature_is_found_by_name_and_saved_on_the_map(page, http, address):
    visit(page, http, address)
    page.get_by_label("Feature", exact=True).fill("cd2")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Colour by")).to_have_value("CD2 (rna)")
    canvas = page.get_by_role("img", name="Scatter plot")
    on_top = canvas.evaluate("c => Chart.getChart(c).data.datasets[0].data.slice(-30)")
    assert {TYPES[point["index"]] for point in on_top} == {2}
    page.get_by_role("button", name="anti-CD2 protein").click()
    expect(page.get_by_label("Colour by")).to_have_value("anti-CD2 (protein)")
    svg = download(page, "Download map.svg")
    assert "anti-CD2 (protein)" in {*ElementTree.fromstring(svg).itertext()}
    assert download(page, "Download map.pdf").startswith(b"%PDF")
    page.get_by_label("Feature", exact=True).fill("nothing")
    page.keyboard.press("Enter")
    expect(card(page, "Clusters")).to_contain_text("No feature has that in its name.")


def test_an_analysis_shows_its_progress_after_a_reload_and_is_cancelled(page, http, address):
    blocker = submit(http, fields=ENDLESS)
    visit(page, http, address)
    ablation = card(page, "Which views are needed")
    page.get_by_role("button", name="Run the ablation").click()
    expect(ablation).to_contain_text("in the queue")
    page.reload()
    expect(ablation.get_by_role("progressbar")).to_be_visible()
    ablation.get_by_role("button", name="Cancel").click()
    expect(ablation.get_by_role("alert")).to_have_text("It was cancelled.")
    assert [job["status"] for job in http.get("/jobs?kind=ablation").json()["jobs"]] == [
        "cancelled"
    ]
    http.post(f"{blocker}/cancel")


def test_the_differential_table_and_the_signature_are_shown_and_saved(page, http, address):
    labels = http.get(f"{address}/labels").json()["labels"]
    visit(page, http, address)
    page.get_by_role("button", name="Test every feature").click()
    differential = card(page, "Differential features")
    differential.get_by_role("combobox", name="Cluster", exact=True).select_option(str(labels[3]))
    best, *_ = rows(page, "Differential features by rank")
    assert (best[0], float(best[1])) == ("CD3", pytest.approx(10, abs=1))
    ranked = download(page, "Download this cluster's ranked list for GSEA")
    assert pd.read_csv(io.BytesIO(ranked), sep="\t", header=None, comment="#")[0][0] == "CD3"
    assert len(download_csv(page, "Download differential.csv")) == 5 * 16

    card(page, "Signature").get_by_label("From the view").select_option("rna")
    card(page, "Signature").get_by_label("Features", exact=True).fill("4")
    page.get_by_role("button", name="Find a signature").click()
    expect(card(page, "Signature")).to_contain_text("With 4 features, 100% of 150")
    panel = json.loads(download(page, "Download signature.json"))["features"]
    page.reload()
    expect(card(page, "Signature").locator(".panel li")).to_have_text(panel)
    assert len(rows(page, "Differential features by rank")) == 8
    assert fits_a_phone(page)


def test_a_second_cohort_becomes_a_job_with_its_reproduction_and_methods(page, http, address):
    visit(page, http, address)
    drop(page, {"rna": cells(2)["rna"]})
    page.get_by_role("button", name="Make a result of this cohort").click()
    expect(card(page, "Verdict")).to_contain_text("applied to 150 samples")
    assert [cells[-1] for cells in rows(page, "Reproduction of each cluster")] == ["yes"] * 5
    expect(page.get_by_role("button", name="Merge")).to_have_count(0)
    expect(card(page, "Methods")).to_contain_text("without further training")
    manifest = json.loads(download(page, "Download manifest.json"))
    assert [file["name"] for file in manifest["cohort"]["files"]] == ["rna.csv"]
    assert fits_a_phone(page)
