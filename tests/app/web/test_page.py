"""The page in Chromium, against ``icer serve``."""

import io
import json
import os
import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from harness.generated import four_corners
from harness.servers import wait_for
from harness.workload import QUICK, ended, npz, submit, succeeded
from icer_app.store.keys import dataset_key
from tests.support.browsing import (
    END_TAG,
    FORMULA,
    IMAGE,
    SAMPLE_IDS,
    VIEWS,
    HeldRequest,
    card,
    download,
    download_csv,
    drop,
    fits_a_phone,
    hostile_annotations,
    hostile_tables,
    plotted,
    rows,
    shown_texts,
    visit,
)
from tests.support.cohort import clinic
from tests.support.jobs import ENDLESS
from tests.support.live import KEY, OTHERS_KEY, frames
from tests.support.programs import serving


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("page")


@pytest.fixture(scope="module")
def service(folder):
    """A service with no keys."""
    with serving(folder, ICER_DEVICE="cpu", ICER_HELPER_PROCESSES="1") as (http, _):
        yield http


@pytest.fixture
def http(service):
    yield service
    for kind in ("jobs", "datasets"):
        for item in service.get(f"/{kind}").json()[kind]:
            service.delete(f"/{kind}/{item['id']}")


def tab_to(page, target):
    target.wait_for()
    for _ in range(60):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"Tab never reaches {target}")


def test_from_hostile_tables_to_the_label_of_a_new_sample(page, http):
    hosts, tables = set(), hostile_tables()
    page.on("request", lambda request: hosts.add(re.search(r"//([^/]*)", request.url)[1]))
    visit(page, http)
    drop(page, tables | {"clinic": hostile_annotations().join(clinic(SAMPLE_IDS).iloc[:, :2])})
    page.get_by_label("What clinic.csv holds").select_option("annotations")
    assert [cells[:4] for cells in rows(page, "Views")] == [
        [VIEWS[0], "4", "60", "100%"],
        [VIEWS[1], "6", "57", "95%"],
    ]
    assert [cells[0] for cells in rows(page, "Combinations of views")] == ["57", "3"]
    expect(page.get_by_role("img", name="lacks")).to_have_count(1)
    expect(card(page, "How the files were read")).to_contain_text(END_TAG)
    assert fits_a_phone(page)

    page.get_by_label("Name", exact=True).fill(IMAGE)
    page.get_by_text("Training options").click()
    for name, value in (QUICK | {"max_clusters": 5}).items():
        if name != "n_clusters":
            page.get_by_label(name, exact=True).fill(str(value))
    page.get_by_role("button", name="Start").click()
    expect(card(page, "Why 3 clusters")).to_be_visible()
    expect(page.locator("main h1")).to_have_text(IMAGE)
    expect(card(page, "Jobs")).to_contain_text(f"{IMAGE}succeeded")
    expect(card(page, "Annotations")).to_contain_text(IMAGE)
    expect(card(page, "Warnings")).to_contain_text("look like survival times and events")
    page.get_by_role("button", name="Compare survival").click()
    assert len(rows(page, "Survival by cluster")) == 3
    [job] = http.get("/jobs").json()["jobs"]
    assert job["options"].items() >= (QUICK | {"n_clusters": "auto"}).items()
    labels = http.get(f"/jobs/{job['id']}/labels").json()["labels"]

    drop(page, {"next month": tables[IMAGE].iloc[:3, 1:]})
    expect(card(page, "Label new samples").locator(".notice")).to_contain_text("lacks 1")
    drop(page, {"next month": tables[IMAGE][:3]})
    page.get_by_role("button", name="Replace the earlier one").click()
    expected = [[name, str(label)] for name, label in zip(SAMPLE_IDS[:3], labels, strict=False)]
    assert [cells[:2] for cells in rows(page, "New samples' labels")] == expected
    saved = download_csv(page, "Download new-labels.csv")
    assert (saved[1]["sample_id"], saved[1]["label"]) == (f"'{FORMULA}", str(labels[1]))

    assert saved[1]["outlier"] == "false"

    expect(page.get_by_label("Estimate a missing view")).to_have_value(VIEWS[1])
    estimates = pd.read_csv(io.BytesIO(download(page, "Imputed values")), index_col=0)
    assert estimates.idxmax(axis=1).tolist() == tables[VIEWS[1]][:3].idxmax(axis=1).tolist()
    drop(page, {"next month": tables[IMAGE][:3].add([0, 0, 30], axis=0)})
    page.get_by_role("button", name="Replace the earlier one").click()
    expect(card(page, "Label new samples")).to_contain_text("1 of them outside every cluster")
    assert ["outlier" in c[1] for c in rows(page, "New samples' labels")] == [False, False, True]
    assert page.locator("main img:not(.figure > img), nav img").count() == 0
    assert fits_a_phone(page)
    assert hosts == {http.base_url.netloc.decode()}


def test_a_cohort_goes_from_tables_to_figures_and_is_run_again(page, http):
    tables = hostile_tables()
    visit(page, http)
    cohort = clinic(SAMPLE_IDS)
    drop(page, tables | {"clinic": cohort[["age", "stage"]], "outcomes": cohort.iloc[:, :2]})
    page.get_by_role("button", name="Cluster on it too").click()
    expect(page.get_by_role("group", name="First values of clinic")).to_contain_text("stage=")
    page.get_by_label("What clinic.csv holds").select_option("annotations")
    expect(page.locator(".read")).to_contain_text("stage")
    page.get_by_label("Name of the data set").press_sequentially("The cohort")
    settings = {
        "Number of clusters": 3,
        "Name": "Trial 7/b",
        "seed": 5,
        "Weight of __proto__": 0,
    }
    settings |= {name: value for name, value in QUICK.items() if name != "n_clusters"}
    page.get_by_text("Training options").click()
    page.get_by_text("Preparation and weight of each view").click()
    for name, value in settings.items():
        page.get_by_label(name, exact=True).fill(str(value))
    page.get_by_role("group", name="Batches to correct for").get_by_label("stage").check()
    page.get_by_label("Survival time").select_option("OS_MONTHS")
    page.get_by_label("Survival event").select_option("OS_STATUS")
    page.get_by_role("group", name="Adjust the").get_by_label("age", exact=True).check()
    page.get_by_role("button", name="Start").click()

    assert {"z-score", "stage"} < shown_texts(page, "heat-map")
    assert any(text.startswith("Log-rank p") for text in shown_texts(page, "survival"))
    expect(card(page, "Survival")).to_contain_text("The test of proportional hazards gives p")
    assert [cells[0] for cells in rows(page, "Covariates")] == ["age"]
    assert [cells[0] for cells in rows(page, "Shares")] == [VIEWS[0], f"{VIEWS[1]}left out"]
    [job] = http.get("/jobs").json()["jobs"]
    served = http.get(f"/jobs/{job['id']}/survival?format=csv").content
    saved = download(page, "Download survival.csv", "Trial-7-b-survival.csv")
    pd.testing.assert_frame_equal(*(pd.read_csv(io.BytesIO(text)) for text in (served, saved)))
    assert download(page, "Download heat-map.png").startswith(b"\x89PNG")
    assert download(page, "AnnData", "Trial-7-b-annotated.h5ad").startswith(b"\x89HDF")

    expect(page.locator(".guidance")).to_contain_text("corrected for stage")
    drop(page, {"new": tables[IMAGE], "runs": clinic(SAMPLE_IDS)[["stage"]]})
    page.get_by_label("What runs.csv holds").select_option("annotations")
    expect(card(page, "Label new samples")).to_contain_text("60 samples labelled")
    notices = card(page, "Label new samples").locator(".notice").all_inner_texts()
    assert "batch" not in " ".join(notices)

    page.get_by_text("Other columns").click()
    page.get_by_role("checkbox", name="stage").check()
    page.get_by_role("button", name="Compare survival").click()
    expect(page.get_by_role("group", name="Covariates")).to_contain_text("late against early")
    nameless = download(page, "Report", "Trial-7-b-report.html")
    whole = download(page, "Report with samples", "Trial-7-b-report-with-samples.html")
    assert all(b'"covariates":["age","stage"]' in report for report in (nameless, whole))
    assert (b'"s41"' in nameless, b'"s41"' in whole) == (False, True)

    page.get_by_role("checkbox", name="age", exact=True).uncheck()
    assert card(page, "Survival").locator("table, .figure").count() == 0
    late = HeldRequest(page, "**/survival?*")
    page.get_by_role("button", name="Compare survival").click()
    with late.given_up():
        page.get_by_label("Reference cluster").select_option("2")
    assert card(page, "Survival").locator("table, .figure").count() == 0
    page.get_by_role("button", name="Compare survival").click()
    assert rows(page, "Survival by cluster")[2][5] == "reference"
    chosen = rows(page, "Survival by cluster"), rows(page, "Covariates")
    page.reload()
    assert (rows(page, "Survival by cluster"), rows(page, "Covariates")) == chosen
    assert fits_a_phone(page)

    page.get_by_role("link", name="Run again").click()
    expect(page.locator("main h1")).to_have_text("The cohort")
    assert [cells[:3] for cells in rows(page, "Its jobs")] == [["Trial 7/b", "succeeded", "3"]]
    page.get_by_label("Name of the data set").fill("Renamed")
    expect(card(page, "Data sets")).to_contain_text("Renamed")
    page.get_by_role("button", name="Start").click()
    expect(page.locator("main h1")).to_have_text("Trial 7/b")
    again, _ = http.get("/jobs").json()["jobs"]
    assert (again["options"], again["dataset_id"]) == (job["options"], job["dataset_id"])


def test_no_file_data_set_or_click_is_lost_and_no_job_is_doubled(page, http):
    first, second = hostile_tables().values()
    visit(page, http)
    expect(card(page, "Jobs")).to_contain_text("None yet.")
    page.route("**/datasets?draft=true", lambda route: route.abort(), times=1)
    drop(page, {"data": first})
    page.get_by_role("button", name="Retry").click()
    assert [cells[0] for cells in rows(page, "Views")] == ["data"]
    [used] = http.get("/datasets").json()["datasets"]
    earlier = http.post("/jobs", data=QUICK | {"dataset_id": used["id"]}).headers["Location"]
    http.post(f"{earlier}/cancel")

    drop(page, {"data": second})
    assert [cells[0] for cells in rows(page, "Views")] == ["data", "data_2"]
    assert http.get(earlier).json()["dataset_id"] == used["id"]
    drop(page, {"data": second})  # the same file is no third view
    assert len(rows(page, "Views")) == 2
    page.get_by_label("Name for data_2.csv").select_text()
    page.keyboard.type("protein\n")
    assert [cells[0] for cells in rows(page, "Views")] == ["data", "protein"]

    page.evaluate(
        """() => {  // The service takes the next request, and its answer is lost.
            const { open } = XMLHttpRequest.prototype;
            XMLHttpRequest.prototype.open = function (method, path) {
                open.call(this, method, path);
                if (method !== "POST" || path !== "jobs") return;
                Object.defineProperty(this, "status", { value: 0 });
                XMLHttpRequest.prototype.open = open;
            };
        }"""
    )
    page.get_by_text("Reading options").click()
    page.get_by_label("ignore", exact=True).press("f")
    page.get_by_role("button", name="Start").click(delay=200)
    expect(card(page, "Find the clusters").get_by_role("alert")).to_contain_text("does not answer")
    page.get_by_role("button", name="Start").click()
    expect(page.locator("main h1")).to_have_text("data, protein")
    job, _ = http.get("/jobs").json()["jobs"]
    assert [view["n_features"] for view in job["dataset"]["views"]] == [4, 5]


def test_any_sample_is_found_and_imputation_begins_at_the_view_that_is_lacking(page, live):
    def keep_ten_on_the_map(route):
        findings = route.fetch().json()
        scatter = {k: v[:10] for k, v in findings["scatter"].items() if k != "annotations"}
        route.fulfill(json=findings | {"scatter": scatter | {"annotations": {}}})

    page.route("**/findings", keep_ten_on_the_map)
    visit(page, live.http, live.address)
    page.get_by_label("API key").fill(KEY)
    page.keyboard.press("Enter")
    page.get_by_label("Find a sample").fill("s1")
    expect(page.locator(".sample")).to_contain_text("No sample has that ID.")
    page.get_by_role("button", name="s14").click()
    label = live.http.get(f"{live.address}/labels").json()["labels"][14]
    expect(page.locator(".sample")).to_contain_text(f"s14 is in cluster {label}")
    page.get_by_role("button", name="Show its shares").click()
    assert [cells[0] for cells in rows(page, "The sample's own shares")] == [*frames()]
    slow = HeldRequest(page, "**/samples?*")
    page.get_by_label("Find a sample").fill("s15")
    assert "s14" not in page.locator(".sample").text_content()
    slow.release()
    expect(page.locator(".sample")).to_contain_text("s15 is in cluster")

    drop(page, {"@protein": frames()["@protein"][:5]})
    expect(page.get_by_label("Estimate a missing view")).to_have_value("rna")
    late = HeldRequest(page, "**/impute?*")
    page.get_by_role("button", name="Imputed values").click()
    with late.given_up():
        page.get_by_label("Estimate a missing view").select_option("@protein")
    assert [*download_csv(page, "Imputed values")[0]] == ["sample_id", *"abcdef"]


def test_run_again_begins_with_a_batch_that_was_removed_with_no_option(page, live):
    def as_for_stacked_files_in_an_earlier_release(route):
        route.fulfill(json=route.fetch().json() | {"batch_from": "batch"})

    page.route("**/findings", as_for_stacked_files_in_an_earlier_release)
    visit(page, live.http, live.address)
    page.get_by_label("API key").fill(KEY)
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Run again").click()
    expect(
        page.get_by_role("group", name="Batches to correct").get_by_label("batch")
    ).to_be_checked()


def test_a_second_look_by_an_ablation_an_alternative_and_a_comparison(page, http):
    views = {f"view_{v}": view for v, view in enumerate(four_corners()[0][:2])}
    fields = QUICK | {"n_clusters": 2, "view_weights": "view_1=2"}
    job = succeeded(http, address := submit(http, npz(views), fields))
    visit(page, http, address)
    expect(card(page, "Verdict")).to_contain_text("run the ablation")
    page.get_by_role("button", name="Run the ablation").click()
    expect(card(page, "Verdict")).to_contain_text("of the samples change cluster")
    assert [cells[0] for cells in rows(page, "Ablation")] == [*views]

    assert len(download_csv(page, "Download alternatives.csv")) == 300
    listed = rows(page, "These clusters against Alternative 1")
    page.get_by_role("button", name="Take it").first.click()
    expect(card(page, "Family")).to_contain_text("Took alternative 1.")
    assert http.get("/jobs").json()["jobs"][0]["parent"] == job["id"]

    page.get_by_role("link", name="Run again").click()
    expect(page.locator(".also-set")).to_have_text(
        "Also set: pretrain_epochs=2; epochs=10; steps_per_epoch=2; view_weights=view_1=2"
    )
    page.get_by_label("Number of clusters").fill("4")
    page.get_by_role("button", name="Start").click()
    expect(page.locator(".tiles")).to_contain_text("Clusters4")
    again = http.get("/jobs").json()["jobs"][0]
    assert again["options"] == job["options"] | {"n_clusters": 4}

    visit(page, http, address)
    expect(card(page, "Other answers")).to_contain_text("Alternative 1")
    comparison, other = (
        card(page, "Compare with another job"),
        page.get_by_role("combobox", name="Other job"),
    )
    expect(other.locator("option")).to_contain_text(["Took alternative 1.", "n_clusters=4"])
    other.select_option(index=1)
    page.get_by_role("button", name="Compare").click()
    assert len(rows(page, "These clusters against view_0, view_1")[0]) == 1 + 4
    assert rows(page, "What differs") == [["n_clusters", "2", "4"]]
    other.select_option(index=0)
    assert comparison.get_by_role("status", include_hidden=True).text_content() == ""
    other.select_option(index=1)
    late = HeldRequest(page, "**/compare/*")
    page.get_by_role("button", name="Compare").click()
    with late.given_up():
        other.select_option(index=0)
    page.get_by_role("button", name="Compare").click()
    compared = rows(page, "These clusters against view_0, view_1")
    np.testing.assert_allclose(np.array(compared, int), np.array(listed, int), atol=5)
    assert fits_a_phone(page)

    slow = HeldRequest(page, "**/labels?*")
    page.get_by_role("button", name="Labels", exact=True).click()
    card(page, "Jobs").get_by_role("link", name="alternative 1").click()
    expect(page.locator(".facts")).to_contain_text("alternative 1")
    with page.expect_download() as started:
        slow.release()
    assert started.value.suggested_filename == "labels.csv"  # not under the other job's name


def test_a_refusal_is_explained_and_a_reading_option_settles_it(page, http):
    table = hostile_tables()[VIEWS[1]]
    visit(page, http)
    drop(page, {"samples_in": table[:0]})
    expect(card(page, "Files").get_by_role("alert")).to_contain_text("samples_in.csv")
    expect(
        page.get_by_label("repeated_ids", exact=True)
    ).to_be_hidden()  # a file's name is no suggestion
    page.get_by_role("button", name="Remove samples_in.csv").click()

    drop(page, {"twice": pd.concat([table, table[5:6] + 1])})
    expect(card(page, "Files").get_by_role("alert")).to_contain_text("repeated_ids")
    page.get_by_label("repeated_ids for twice.csv").select_option("mean")
    assert rows(page, "Views")[0][:3] == ["twice", "6", "57"]

    page.get_by_label("Number of clusters").fill("500")
    page.get_by_role("button", name="Start").click()
    expect(card(page, "Find the clusters").get_by_role("alert")).to_contain_text("500")
    page.get_by_label("Number of clusters").fill("5")
    assert card(page, "Find the clusters").get_by_role("alert").text_content() == ""
    assert http.get("/jobs").json()["jobs"] == []


def test_an_option_for_one_file_and_the_previews_buttons_change_that_file_alone(page, http):
    rna = pd.DataFrame(np.arange(64).reshape(8, 8) % 7, [*"ABCDEFGH"], [*"stuvwxyz"])
    rna.loc["__no_feature"] = 900
    protein = "id;p;q\n" + "".join(f"{x};1,04{i};2,5{i}0\n" for i, x in enumerate("stuvwxyz"))
    mirna = pd.DataFrame({"m": 11.836, "n": range(8)}, [*"stuvwxyz"]).rename_axis("id")
    visit(page, http)
    drop(page, {"rna": rna.rename_axis("gene")})
    assert rows(page, "Set aside")[0][:2] == ["__no_feature", "a row of rna"]
    corner = rows(page, "First values of rna")
    assert corner[1] == ["t", "1", "2", "3", "4", "5"]
    page.get_by_role("button", name="Swap the axes of rna").click()
    assert rows(page, "First values of rna")[1][0] == "B"
    page.get_by_role("button", name="Swap the axes of rna").click()
    assert rows(page, "First values of rna") == corner
    page.get_by_role("button", name="Restore __no_feature").click()
    assert rows(page, "Views")[0][:3] == ["rna", "9", "8"]

    drop(page, {"protein": protein.replace(";", "\t"), "mirna": mirna})
    page.get_by_label("Add an option to protein.csv").select_option("decimal")
    page.get_by_label("decimal for protein.csv").select_option("comma")
    assert rows(page, "First values of protein")[1] == ["t", "1.041", "2.51"]
    assert rows(page, "First values of mirna")[1] == ["t", "11.836", "1"]
    assert fits_a_phone(page)


def test_a_file_that_has_changed_since_it_was_chosen_is_named(page, http, tmp_path):
    path, table = tmp_path / "rna.csv", hostile_tables()[VIEWS[1]]
    table.to_csv(path)
    os.utime(path, (0, 1e9))
    visit(page, http)
    page.get_by_label("choose files").set_input_files(path)
    assert rows(page, "Views")[0][2] == "57"
    table[:30].to_csv(path)
    drop(page, {"protein": table})
    expect(card(page, "Files").get_by_role("alert")).to_contain_text("rna.csv cannot be read")
    page.get_by_label("choose files").set_input_files(path)
    assert [cells[2] for cells in rows(page, "Views")] == ["30", "57"]


def test_only_the_latest_reading_is_kept_and_it_can_be_deleted(page, http):
    visit(page, http)
    for name, table in hostile_tables().items():
        drop(page, {name: table})
    assert len(rows(page, "Views")) == 2
    page.get_by_role("button", name=f"Remove {IMAGE}.csv").click()
    assert len(rows(page, "Views")) == 1
    [dataset] = http.get("/datasets").json()["datasets"]
    assert [view["name"] for view in dataset["views"]] == VIEWS[1:]

    card(page, "Data sets").get_by_role("link", name=re.compile(f"^{VIEWS[1]}")).click()
    page.get_by_role("button", name="Delete data").click()
    expect(card(page, "Data sets").get_by_text("None yet.")).to_be_visible()
    assert http.get("/datasets").json()["datasets"] == []


def test_a_job_is_started_watched_cancelled_and_deleted_by_keyboard(page, http, tmp_path):
    for name, table in zip("ab", hostile_tables().values(), strict=True):
        table.to_csv(tmp_path / f"{name}.csv")
    visit(page, http)
    with page.expect_file_chooser() as opened:
        tab_to(page, page.get_by_label("choose files"))
        page.keyboard.press("Enter")
    opened.value.set_files([tmp_path / "a.csv", tmp_path / "b.csv"])
    tab_to(page, page.get_by_label("Number of clusters"))
    page.keyboard.type("3")
    tab_to(page, page.get_by_text("Training options"))
    page.keyboard.press("Enter")
    for name in ("pretrain_epochs", "epochs", "steps_per_epoch"):
        tab_to(page, page.get_by_label(name, exact=True))
        page.keyboard.type(str(ENDLESS[name]) if name != "epochs" else "100000")
    page.get_by_label("preset", exact=True).press("p")
    page.get_by_label("epochs", exact=True).press("Enter")

    expect(page.locator(".imbalance")).to_contain_text(re.compile(r"0\.\d{3}"))
    first = wait_for(lambda: plotted(page, "Imbalance by epoch")[0], "a point")
    wait_for(lambda: len(plotted(page, "share by epoch")[1]) > len(first), "the lines to grow")
    expect(card(page, "Progress")).to_contain_text(re.compile(r"epoch [\d,]+ of 100,002"))

    tab_to(page, page.get_by_role("button", name="Cancel job"))
    page.keyboard.press("Enter")
    expect(page.locator("main")).to_contain_text("The job was cancelled")
    expect(card(page, "Options")).to_contain_text("presetpaper")
    [job] = http.get("/jobs").json()["jobs"]
    points = http.get(f"/jobs/{job['id']}/history").json()["points"]
    assert job["status"] == "cancelled"
    assert [p["y"] for p in plotted(page, "Imbalance by epoch")[0]] == [
        point["imbalance"] for point in points
    ]

    tab_to(page, page.get_by_role("button", name="Delete job"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="New job")).to_be_focused()
    assert http.get("/jobs").json()["jobs"] == []
    assert page.evaluate("Object.keys(Chart.instances)") == []


@pytest.mark.parametrize("backend", ["sqlite"])
def test_the_list_reaches_older_jobs_and_cancels_one(page, serve):
    http = serve()  # with no worker, so that the jobs stay queued
    addresses = [submit(http, fields=QUICK | {"name": f"job {i}"}) for i in range(11)]
    visit(page, http, addresses[0])
    expect(card(page, "Warnings")).to_contain_text("Start one with `icer worker`.")
    visit(page, http, f"/datasets/{http.get(addresses[0]).json()['dataset_id']}")
    page.get_by_role("button", name="Delete data").click()
    expect(page.locator("main > .error")).to_contain_text("Job 'job 0' still needs the data set.")

    visit(page, http)
    links = card(page, "Jobs").locator("a bdi")
    expect(links).to_have_text([f"job {i}" for i in range(10, 0, -1)])
    page.get_by_role("button", name="Older jobs").click()
    expect(links.last).to_have_text("job 0")
    page.get_by_role("button", name="Cancel job 4").press("Enter")
    expect(page.get_by_role("link", name="job 4 cancelled")).to_be_focused()
    stopped = [i for i, address in enumerate(addresses) if http.get(address).json()["finished_at"]]
    assert stopped == [4]


@pytest.mark.parametrize("backend", ["sqlite"])
def test_an_operator_sees_every_owner_and_cancels_a_job(page, serve):
    http = serve(api_keys={KEY: "ann", OTHERS_KEY: "bob"}, operators={"ann"}, max_queued_jobs=5)
    http.headers["Authorization"] = f"Bearer {OTHERS_KEY}"
    addresses = [submit(http, fields=QUICK | {"name": name}) for name in ("first", "second")]
    visit(page, http, "/usage")
    page.get_by_label("API key").fill(KEY)
    page.keyboard.press("Enter")
    assert sorted(cells[:2] for cells in rows(page, "Usage by owner")) == [
        *(["ann", "0 of 5"], ["bob", "2 of 5"])
    ]
    assert rows(page, "Every owner's jobs")[0][:3] == [
        "second",
        "bob",
        "queued number 2 in the queue",
    ]
    assert fits_a_phone(page)
    page.get_by_role("button", name="Cancel first of bob").click()
    expect(card(page, "Owners")).to_contain_text("1 of 5")
    page.get_by_role("link", name="second").click()
    expect(card(page, "Progress")).to_contain_text("next in the queue")
    page.get_by_role("button", name="Cancel job").click()
    expect(page.locator("main")).to_contain_text("The job was cancelled")
    expect(page.get_by_role("button", name="Delete job")).to_have_count(0)
    assert [http.get(address).json()["status"] for address in addresses] == ["cancelled"] * 2


def test_the_page_outlasts_an_outage(page, http):
    blocker, address = submit(http, fields=ENDLESS), submit(http)
    visit(page, http, address)
    expect(card(page, "Progress")).to_contain_text("Queued")
    page.context.set_offline(True)
    expect(page.locator("main")).to_contain_text("does not answer")
    http.post(f"{blocker}/cancel")
    accuracy = succeeded(http, address)["scores"]["acc"]
    page.context.set_offline(False)
    expect(page.locator(".tiles")).to_contain_text(f"Accuracy{accuracy:.3f}")

    page.goto(f"{http.base_url}{address}/report")  # its other tests open it as a file
    expect(page.locator(".report .tiles")).to_contain_text(f"Accuracy{accuracy:.3f}")


def test_a_failed_job_and_an_unknown_one_say_why(page, http, folder):
    blocker, address = submit(http, fields=ENDLESS), submit(http)
    (folder / "icer-data" / dataset_key(http.get(address).json()["dataset_id"])).write_text("?")
    visit(page, http, address)
    http.post(f"{blocker}/cancel")
    expect(page.locator("main")).to_contain_text(ended(http, address)["error"])
    expect(card(page, "Options")).to_contain_text("n_clusters3")

    visit(page, http, "/jobs/nothing")
    gone = "This job does not exist. It may have been deleted."
    expect(page.locator("main .error")).to_have_text(gone)


def test_a_key_is_asked_for_and_opens_every_download(page, live):
    visit(page, live.http, live.address)
    field = page.get_by_label("API key")
    expect(field).to_be_focused()
    page.keyboard.type("a guess\n")
    expect(page.get_by_text("does not know that key")).to_be_visible()
    page.keyboard.type(f"{KEY}\n")
    expect(card(page, "Markers")).to_be_visible()

    page.reload()
    routes = {
        "Labels": "labels?format=csv",
        "Report": "report",
        "Report with samples": "report?with_samples=true",
        "Model": "model",
        "Embedding": "embedding?format=csv",
    }
    for name, route in routes.items():
        assert download(page, name) == live.http.get(f"{live.address}/{route}").content
    assert json.loads(download(page, "Findings"))["n_clusters"] == 3

    page.evaluate("sessionStorage.setItem('icer-key', 'withdrawn')")
    page.get_by_role("button", name="Labels", exact=True).click()
    field.fill(OTHERS_KEY)
    assert "Markers" not in page.content()
    field.press("Enter")
    expect(page.locator("main .error")).to_contain_text("This job does not exist")
    assert live.address.removeprefix("/jobs/") not in page.content()
    assert "protein" not in page.locator("main").inner_html()

    page.get_by_role("button", name="Forget key").click()
    expect(field).to_be_visible()
    assert page.evaluate("sessionStorage.length + localStorage.length") == 0


def test_the_files_come_with_a_strict_policy_and_are_revalidated(http):
    for path in ("/", "/static/page/main.js", "/static/shared/dom.js"):
        headers = http.get(path).headers
        only_its_own = r"default-src 'none'; script-src 'self' 'sha256-[\w+/]{43}=';"
        assert re.match(only_its_own, headers["Content-Security-Policy"])
        assert "unsafe" not in headers["Content-Security-Policy"]
        assert http.get(path, headers={"If-None-Match": headers["ETag"]}).status_code == 304
    for path in ("nothing.js", "page", "..%2Froutes.py", "..%2Freport.py", "%00"):
        assert http.get(f"/static/{path}").status_code == 404
