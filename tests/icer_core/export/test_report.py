import io
import json
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from scipy.spatial.distance import pdist

from harness.workload import QUICK
from icer_core import read_dataset
from icer_core.evidence.associations import associate
from icer_core.evidence.colouring import for_colouring
from icer_core.export.figures.colours import cluster_colour, scale_for, view_colour
from icer_core.export.report import render_report
from icer_core.export.stored_findings import upgrade_findings
from icer_core.options import Options
from icer_core.result.in_memory import fit_result
from tests.support.browsing import (
    END_TAG,
    FEATURES,
    FORMULA,
    IMAGE,
    LEVELS,
    LONG,
    SAMPLE_IDS,
    VIEWS,
    card,
    click_on_map,
    download,
    download_csv,
    fits_a_phone,
    hostile_annotations,
    hostile_tables,
    plotted,
    rows,
    shown_texts,
)
from tests.support.cohort import SURVIVAL, clinic
from tests.support.programs import run

NO_FIGURES = {"heat_map": None, "survival": None, "consensus": None, "resolution_tree": []}
FIRST_POINT = "chart.getDatasetMeta(0).data[0]"


@pytest.fixture(scope="module")
def findings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    for name, table in (
        hostile_tables() | {"clinic": hostile_annotations().join(clinic(SAMPLE_IDS).iloc[:, :2])}
    ).items():
        table.to_csv(folder / f"{name}.csv")
    paths = [folder / f"{name}.csv" for name in VIEWS]
    dataset = read_dataset(*paths, annotations=folder / "clinic.csv")
    options = Options.parse(QUICK | {"n_clusters": "auto", "max_clusters": 5, "seed": 7} | SURVIVAL)
    findings = fit_result(dataset, options, "cpu").findings()
    assert any("unlike the other IDs" in warning for warning in findings["warnings"])
    return findings


@pytest.fixture
def show(page, tmp_path):
    def show(findings, with_samples=True):
        path = tmp_path / "report.html"
        path.write_text(render_report(findings, with_samples), encoding="ascii")
        page.goto(path.as_uri())

    return show


@pytest.mark.parametrize("with_samples", [False, True])
def test_the_report_shows_the_findings_and_asks_for_no_other_file(
    page, show, findings, with_samples
):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    show(findings, with_samples)
    kind = "With samples." if with_samples else "Without samples."
    expect(page.locator("main > header")).to_contain_text(kind)
    assert {url for url in requests if not url.startswith("data:")} <= {page.url}

    assert rows(page, "Size, stability and confidence") == [
        [str(c["cluster"]), str(c["size"]), f"{c['stability']:.2f}", f"{c['confidence']:.2f}"]
        for c in findings["clusters"]
    ]
    for cells, view in zip(rows(page, "Shares"), findings["contributions"], strict=True):
        assert cells[1] == f"{view['share']:.1%}"
        assert cells[2].split()[::2] == [f"{end:.1%}" for end in view["interval"]]
        assert cells[3] == f"{view['observed_fraction']:.0%}"
    drawn = sorted((p["x"], p["y"]) for group in plotted(page, "Scatter plot") for p in group)
    assert drawn == sorted(zip(findings["scatter"]["x"], findings["scatter"]["y"], strict=True))
    assert rows(page, "Preparation of each view") == [
        [view["name"], view["recipe"]["words"]] for view in findings["contributions"]
    ]
    [line] = plotted(page, "Imbalance by epoch")
    assert line == [{"x": p["epoch"], "y": p["imbalance"]} for p in findings["history"]]
    [data] = plotted(page, "Modularity")
    assert [p["y"] for p in data] == [c["modularity"] for c in findings["candidates"]]
    expect(card(page, "Why 3 clusters")).to_contain_text(findings["count_choice"]["reason"])
    expect(page.locator("main section").first).to_contain_text(findings["verdict"])
    assert rows(page, f"Markers in {IMAGE}")[0][4].split() == ["20", "/", "40"]
    expect(card(page, "Options")).to_contain_text(f"ICER {findings['version']} on cpu")
    expect(card(page, "Options")).to_contain_text("seed7")


def test_hostile_names_stay_text_on_the_screen_and_in_a_spreadsheet(page, show, findings):
    show(findings)
    assert page.locator("img:not(.figure > img), main script").count() == 0
    assert [cells[0] for cells in rows(page, "Shares")] == VIEWS
    first = {m["feature"] for m in findings["markers"] if (m["cluster"], m["view"]) == (0, IMAGE)}
    assert {cells[0] for cells in rows(page, f"Markers in {IMAGE}")} == first <= set(FEATURES)
    assert len(first) >= 3  # a feature with no effect in a cluster is no marker of it
    assert {cells[0] for cells in rows(page, f"{IMAGE} by cluster")} == set(LEVELS)
    assert card(page, "Warnings").locator("li").all_text_contents() == findings["warnings"] != []

    saved = download_csv(page, "Download markers.csv")
    assert [float(row["effect"]) for row in saved] == [m["effect"] for m in findings["markers"]]
    assert {END_TAG, f"'{FORMULA}", LONG} < {row["feature"] for row in saved}
    page.get_by_label("Find a sample").fill(LONG)
    assert fits_a_phone(page)


def test_the_map_takes_the_colours_of_an_annotation_or_of_the_missing_views(page, show, findings):
    show(findings)
    canvas, legend = page.get_by_role("img", name="Scatter plot"), page.get_by_label("Colours")
    colours = "c => new Set(Chart.getChart(c).data.datasets.flatMap(d => d.backgroundColor)).size"
    for choice, keys, n_colours in (
        (IMAGE, LEVELS, 3),
        ("Missing views", ["has all views", f"lacks {VIEWS[1]}"], 2),
        ("age", ["40.5", "54.5", "69.5", "84.5", "99.5"], 60),
        ("Cluster", [], 3),
    ):
        page.get_by_label("Colour by").select_option(label=choice)
        assert legend.locator("li").all_text_contents() == keys
        assert canvas.evaluate(colours) == n_colours


def test_distinct_codes_keep_their_digits_and_get_a_colour_each(page, show, findings):
    codes = {
        "plate": [20231, 20232, 20233, 20234],
        "day": [*range(20230101, 20230121)],
        "barcode": [4006381333931, 4006381333932],
        "run": [2023.01, 2023.02, 2024.5],
        "well": [f"A{i}" for i in range(20)],
    }
    given = {name: own * (60 // len(own)) for name, own in codes.items()}
    given = {name: x if name == "well" else np.array(x, float) for name, x in given.items()}
    given["record"] = 12340001.0 + np.arange(60)
    carried = {name: for_colouring(x, np.arange(60)) for name, x in given.items()}
    show(
        findings
        | {key: findings[key] | {"annotations": carried} for key in ("scatter", "heat_map")}
    )
    canvas, legend = page.get_by_role("img", name="Scatter plot"), page.get_by_label("Colours")
    colours = "c => new Set(Chart.getChart(c).data.datasets.flatMap(d => d.backgroundColor)).size"
    tooltip = """c => Chart.getChart(c).config.options.plugins.tooltip.callbacks
        .afterLabel({raw: {index: 1}})"""
    heat_map = {*ElementTree.fromstring(download(page, "Download heat-map.svg")).itertext()}
    marks = [12340001, 12340015, 12340030, 12340045, 12340060]
    for name, keys in (codes | {"record": marks}).items():
        page.get_by_label("Colour by").select_option(label=name)
        texts, in_matplotlib = [*map(str, keys)], scale_for(carried[name])
        assert legend.locator("li").all_text_contents() == texts
        assert [text for _, text in in_matplotlib.keys] == texts
        assert {*texts} <= heat_map
        assert canvas.evaluate(colours) == len({*in_matplotlib.colours}) == len({*given[name]})
        assert canvas.evaluate(tooltip) == str(carried[name][1]).removesuffix(".0")


def test_without_samples_there_is_nothing_to_search_and_a_click_shows_shares(page, show, findings):
    show(findings, with_samples=False)
    assert page.get_by_label("Find a sample").count() == 0
    ways = page.get_by_label("Colour by").locator("option").all_text_contents()
    assert ways == ["Cluster", "Confidence", "Missing views"]
    click_on_map(page, FIRST_POINT)
    expect(card(page, "Clusters")).to_contain_text("This sample is in cluster")
    assert [cells[0] for cells in rows(page, "The sample's own shares")] == VIEWS


def test_the_findings_of_the_first_release_say_what_needs_a_new_fit(page, show):
    stored = Path(__file__).parents[2].glob("releases/0.1.0/sqlite/results/*.findings.json")
    for path in [*stored]:
        show(upgrade_findings(json.loads(path.read_text())), with_samples=False)
        expect(page.locator("main > p")).to_contain_text("need a new fit")
        assert len(rows(page, "Markers in rna")[0]) == 4
        assert page.get_by_label("Colour by").locator("option").count() == 2


def test_every_card_can_be_downloaded(page, show, findings):
    show(findings)
    lengths = {
        "clusters": 3,
        "shares": 2,
        "annotations": (len(LEVELS) + 1) * 3,
        "characteristics": len(LEVELS) + 3,
        "preparation": 2,
        "resolution-tree": 2 + 3 + 4 + 5,
        "candidates": len(findings["candidates"]),
        "history": len(findings["history"]),
        "imputation-errors": 2,
        "warnings": len(findings["warnings"]),
    }
    for name, length in lengths.items():
        saved = download_csv(page, f"Download {name}.csv")
        assert len(saved) == length
        assert not any(None in (*row, *row.values()) for row in saved)  # no ragged row


def test_the_figures_download_fit_to_print_with_names_as_text(page, show, findings):
    names = [END_TAG[:20], None, "$x$ \x1b"]
    show(findings | {"cluster_names": names, "name": END_TAG})
    expect(page.locator("h1")).to_have_text(f"ICER report: {END_TAG}")
    assert rows(page, "Size, stability and confidence")[0][0] == f"0 {names[0]}"
    assert [row["name"] for row in download_csv(page, "Download clusters.csv")] == [
        name or "" for name in names
    ]
    for figure, texts in {
        "heat-map": {"constructor", "z-score", "not measured", "age", "2 ($x$ \ufffd)"},
        "dot-plot": {"constructor", "mean z-score", "2 ($x$ \ufffd)"},
        "consensus": {"2 ($x$ \ufffd)"},
        "resolutions": {"K = 2", "K = 5", "stability"},
        "survival": {"Number at risk", "OS_MONTHS", f"Cluster 0 ({names[0]})"},
        "map": {"Map 1", "Cluster", "2 ($x$ \ufffd)"},
        "shares": {*VIEWS, f"{findings['contributions'][0]['share']:.1%}"},
    }.items():
        svg = ElementTree.fromstring(download(page, f"Download {figure}.svg"))
        assert texts <= {*svg.itertext()}
        assert figure == "map" or shown_texts(page, figure) == {*svg.itertext()}
    assert b"/FontFile2" in download(page, "Download shares.pdf")  # text, and not its outlines
    with Image.open(io.BytesIO(download(page, "Download shares.png"))) as png:
        assert png.info["dpi"] == pytest.approx((300, 300), abs=0.1)
        assert png.width == pytest.approx(float(svg.get("width")[:-2]) * 300 / 72, abs=4)
        assert view_colour(1) in {"#" + bytes(rgb[:3]).hex() for _, rgb in png.getcolors(10**6)}


def test_the_report_rounds_each_samples_time(findings):
    times = findings["survival"]["curves"][0]["time"]
    rounded, report = [float(f"{time:.4g}") for time in times], render_report(findings)
    assert rounded != times
    assert not any(str(time) in report for time in set(times) - set(rounded))
    assert f'"time":[{rounded[0]},{rounded[1]},' in report


def test_many_clusters_levels_and_close_numbers_can_be_read(page, show, findings):
    k, n = 100, 3000
    labels, scatter = (
        np.arange(n) % k,
        {key: x * 5 for key, x in findings["scatter"].items() if isinstance(x, list)},
    )
    sites = [f"site {i % 31}" if i < 2990 else f"rare {i}" for i in range(n)]
    associations = associate({"site": sites, "year": 2015.2 + (labels % 2) / 2}, labels)
    scatter["labels"] = labels[:300].tolist()
    show(findings | {"associations": associations, "scatter": findings["scatter"] | scatter})
    canvas = page.get_by_role("img", name="Scatter plot")
    numbers = canvas.evaluate("c => Chart.getChart(c).numbers")
    assert sorted(number["cluster"] for number in numbers) == [*range(k)]
    assert pdist([(number["x"], number["y"]) for number in numbers]).min() > numbers[0]["size"]
    colours = canvas.evaluate("c => Chart.getChart(c).data.datasets[0].backgroundColor")
    assert [colour[:7] for colour in colours] == [*map(cluster_colour, scatter["labels"])]
    assert rows(page, "year by cluster")[0][1:3] == ["2015.2", "2015.7"]
    levels = [cells[0] for cells in rows(page, "site by cluster")]
    assert (len(levels), levels[-1]) == (32, "(10 rarer levels)")
    saved = download_csv(page, "Download annotations.csv")
    assert sum(int(row["value"]) for row in saved if row["annotation"] == "site") == n

    table = page.get_by_role("group", name="site by cluster")
    table.evaluate("table => table.scrollTo(1e6, 0)")
    assert table.get_by_role("rowheader").first.bounding_box()["x"] == table.bounding_box()["x"]
    last, frame = table.locator("td").nth(k - 1).bounding_box(), table.bounding_box()
    assert last["x"] + last["width"] <= frame["x"] + frame["width"] + 1
    for label in (f"Markers in {IMAGE}", "Size, stability and confidence"):
        table = page.get_by_role("group", name=label)
        assert table.evaluate("table => table.scrollWidth - table.clientWidth") == 0


def test_a_sample_is_found_by_its_id_or_by_a_click(page, show, findings):
    scatter, field = findings["scatter"], page.get_by_label("Find a sample")
    show(
        findings
        | {
            "scatter": scatter | {"unlabelled": ["S2"]},
            "dataset": findings["dataset"] | {"n_samples": 61},
        }
    )
    for text, answer in {"s4": "s4 is in", "s1": "No sample has", "s2": "S2 is in no"}.items():
        field.fill(text)
        expect(page.locator(".sample")).to_have_text(re.compile(f"^{answer}"))
        offered = page.get_by_label("IDs that contain it").get_by_role("button")
        expect(offered).to_have_text([f"{text}{digit}" for digit in range(10)])
    field.fill("S59")
    expect(card(page, "Clusters")).to_contain_text(f"s59 is in cluster {scatter['labels'][59]}")
    assert rows(page, "The sample's own shares") == [[VIEWS[0], "100%"], [VIEWS[1], "0%"]]
    field.fill("nobody")
    expect(card(page, "Clusters")).to_contain_text("No sample has that ID.")

    click_on_map(page, FIRST_POINT)
    expect(field).to_have_value(END_TAG)


def test_the_arrow_keys_go_through_the_clusters_markers(page, show, findings):
    show(findings)
    page.get_by_role("radio", name="0").press("ArrowRight")
    own = [m for m in findings["markers"] if (m["cluster"], m["view"]) == (1, VIEWS[1])]
    shown = rows(page, f"Markers in {VIEWS[1]}")
    assert [cells[0] for cells in shown] == [marker["feature"] for marker in own]
    assert shown[0][1] == f"{own[0]['effect']:+.2f}".replace("-", "\N{MINUS SIGN}")


def test_what_a_fit_lacks_is_left_out_and_a_weak_cluster_is_flagged(page, show, findings):
    first, *others = findings["clusters"]
    lacking = {key: [] for key in ("candidates", "associations", "markers", "warnings")}
    show(findings | lacking | NO_FIGURES | {"clusters": [first | {"stability": 0.3}, *others]})
    assert page.locator("h2").all_text_contents() == [
        *("Verdict", "Clusters", "Each view's share", "Preparation", "Which views are needed"),
        *("Markers", "Other answers"),
        *("Training", "Imputing missing views", "Methods", "Options"),
    ]
    flags = [cells[2] for cells in rows(page, "Size, stability and confidence")]
    assert flags == ["0.30unstable", *(f"{cluster['stability']:.2f}" for cluster in others)]


def test_long_names_and_badges_cut_no_number_off_the_list_of_clusters(page, show, findings):
    weak = [cluster | {"stability": 0.3} for cluster in findings["clusters"]]
    show(findings | {"clusters": weak * 7, "cluster_names": [END_TAG] * 3} | NO_FIGURES)
    table = page.get_by_role("group", name="Size, stability and confidence")
    for width in (1280, 1000, 800, 640):
        page.set_viewport_size({"width": width, "height": 720})
        assert table.evaluate("table => table.scrollWidth - table.clientWidth") == 0


def test_the_policy_stops_any_other_script(browser, findings, tmp_path):
    path = tmp_path / "report.html"
    code = "document.title = 'taken'"
    smuggled = f'<script>{code}</script><script src="data:text/javascript,{code}"></script></body>'
    path.write_text(render_report(findings).replace("</body>", smuggled))
    with browser.new_page() as page:
        page.goto(path.as_uri())
        expect(card(page, "Markers")).to_be_visible()
        assert page.title() == "ICER report"


def test_a_script_cannot_borrow_the_nonce_of_another_report(findings):
    reports = [render_report(findings | {"warnings": [text]}) for text in ("a", "a", "b")]
    nonces = [re.search("script-src 'nonce-(.*?)'", report)[1] for report in reports]
    assert nonces[0] == nonces[1] != nonces[2]


def test_rendering_needs_neither_torch_nor_the_gateway(tmp_path):
    code = "import sys, icer_core.export.report; print({'torch', 'fastapi'} & sys.modules.keys())"
    assert run([sys.executable, "-c", code], tmp_path).stdout == "set()\n"
