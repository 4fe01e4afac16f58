"""What the page's first view stores and keeps, in Chromium, against a gateway with no worker."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from harness.servers import wait_for
from tests.support.browsing import HeldRequest, card, drop, fits_a_phone, rows, start_job, visit
from tests.support.live import frames

RNA, PROTEIN = frames().values()
TABLES = {"rna": RNA, "protein": PROTEIN}
NAME = "Name of the data set"

pytestmark = pytest.mark.usefixtures("empty_service")


def stored(http):
    """Each data set's name and views, the oldest first."""
    datasets = http.get("/datasets").json()["datasets"][::-1]
    return [(own["name"], [view["name"] for view in own["views"]]) for own in datasets]


def read(page, tables, n_views):
    drop(page, tables)
    assert len(rows(page, "Views")) == n_views


def test_a_named_data_set_outlasts_all_that_follows_in_the_form(page, http):
    cohort = ("Cohort", ["rna", "protein"])
    visit(page, http)
    read(page, TABLES, 2)
    [first] = http.get("/datasets").json()["datasets"]
    page.get_by_label(NAME).press_sequentially("Cohort")
    drop(page, {"faulty": RNA[:0]})
    expect(card(page, "Files").get_by_role("alert")).to_contain_text("faulty.csv")
    assert stored(http) == [cohort]
    page.get_by_role("button", name="Remove faulty.csv").click()
    assert len(rows(page, "Views")) == 2
    assert stored(http) == [cohort]  # the same files make no copy

    page.get_by_text("Reading options").click()
    page.get_by_label("encoding", exact=True).fill("morse")
    page.keyboard.press("Tab")
    expect(card(page, "Files").get_by_role("alert")).to_contain_text("encoding")
    assert stored(http) == [cohort]
    page.get_by_label("encoding", exact=True).fill("")
    page.keyboard.press("Tab")

    page.get_by_role("button", name="Remove protein.csv").click()
    assert len(rows(page, "Views")) == 1
    assert stored(http) == [cohort, ("Cohort", ["rna"])]
    page.get_by_role("button", name="Remove rna.csv").click()
    expect(page.get_by_role("group", name="Earlier readings").locator("li")).to_have_count(2)
    assert fits_a_phone(page)
    page.get_by_role("button", name="Delete Cohort, with 60 samples of rna", exact=True).click()
    expect(page.get_by_role("group", name="Earlier readings").locator("li")).to_have_count(1)

    page.get_by_label(NAME).fill("")  # it is for the files to come
    upload = HeldRequest(page, "**/datasets?draft=true")
    drop(page, {"other": RNA})
    upload.arrived()
    page.reload()
    expect(card(page, "Data sets")).to_contain_text("Cohort")
    assert http.get(f"/datasets/{first['id']}").json() == first | {"name": "Cohort"}


def test_a_name_from_another_tab_keeps_the_data_set(page, http):
    visit(page, http)
    read(page, {"rna": RNA}, 1)
    discard = HeldRequest(page, "**/datasets/*")
    [draft] = http.get("/datasets").json()["datasets"]
    drop(page, {"protein": PROTEIN})
    discard.arrived()
    http.patch(f"/datasets/{draft['id']}", json={"name": "Mine"})
    discard.release()
    assert len(rows(page, "Views")) == 2
    assert stored(http) == [("Mine", ["rna"]), (None, ["rna", "protein"])]


def test_a_name_is_saved_as_it_is_typed_whatever_comes_next(page, http):
    def comes_to_be_called(name):
        wait_for(lambda: page.evaluate("true") and stored(http) == [(name, ["rna"])], name)

    visit(page, http)
    upload = HeldRequest(page, "**/datasets?draft=true")
    drop(page, {"rna": RNA})
    upload.arrived()
    page.get_by_label(NAME).fill("While\tuploading")
    drop(page, {"faulty": RNA[:0]})
    upload.release()
    expect(card(page, "Files").get_by_role("alert")).to_contain_text("faulty.csv")
    comes_to_be_called("While uploading")

    page.get_by_role("button", name="Remove faulty.csv").click()
    assert len(rows(page, "Views")) == 1
    page.context.set_offline(True)
    page.get_by_label(NAME).fill("Offline")
    expect(card(page, "Files")).to_contain_text("The name is not saved.")
    page.context.set_offline(False)
    page.get_by_role("button", name="Remove rna.csv").click()
    comes_to_be_called("Offline")

    page.unroute_all()
    card(page, "Data sets").get_by_role("link").click()
    expect(page.locator("main h1")).to_have_text("Offline")
    page.get_by_label(NAME).evaluate(
        """field => {  // The page closes while the first letter is still on its way.
            for (const text of ["R", "Reloaded"]) setTimeout(() => {
                field.value = text;
                field.dispatchEvent(new Event("input", { bubbles: true }));
            });
            const send = fetch;
            window.fetch = () => {
                window.fetch = send;
                return new Promise(() => {});
            };
        }"""
    )
    expect(page.get_by_label(NAME)).to_have_value("Reloaded")
    page.reload()
    comes_to_be_called("Reloaded")


def test_new_job_gives_an_empty_form_and_views_that_share_no_sample_get_a_warning(page, http):
    visit(page, http)
    read(page, TABLES, 2)
    page.get_by_label("Number of clusters").fill("7")
    page.get_by_label(NAME).fill("Cohort")
    page.get_by_role("link", name="New job").click()
    expect(page.get_by_label(NAME)).to_have_value("")
    expect(page.get_by_role("button", name="Remove")).to_have_count(0)
    read(page, {"genes": RNA[2:30], "lipids": PROTEIN[2:30]}, 2)
    expect(page.get_by_label("Number of clusters")).to_have_value("")
    assert stored(http) == [("Cohort", ["rna", "protein"]), (None, ["genes", "lipids"])]

    others = {"sugars": RNA[30:].add_prefix("sugar "), "metals": PROTEIN[30:].add_prefix("metal ")}
    read(page, others, 4)
    expect(card(page, "Warnings")).to_contain_text("share no sample")


def test_stacked_files_are_a_batch_only_if_chosen(page, http):
    visit(page, http)
    read(page, {"rna_tumour": RNA[2:30], "rna_normal": RNA[30:]}, 1)
    batch = page.get_by_role("group", name="Batches to correct for")
    expect(batch.locator("label")).to_have_text(["file"])
    assert start_job(page, http)["options"]["batch_from"] is None
    page.get_by_role("button", name="Cancel job").click()
    page.get_by_role("link", name="Run again").click()
    batch.get_by_label("file").check()
    assert start_job(page, http)["options"]["batch_from"] == ["file"]


def test_run_again_keeps_a_pair_of_time_columns_and_no_default_of_the_earlier_job(page, http):
    days, dead = 10.0 + np.arange(60), np.arange(60) % 2 == 0
    columns = {
        "days_to_death": np.where(dead, days, np.nan),
        "days_to_last_follow_up": np.where(dead, np.nan, days),
        "vital_status": np.where(dead, "Dead", "Alive"),
    }
    visit(page, http)
    drop(page, {"rna": RNA, "clinic": pd.DataFrame(columns, RNA.index)})
    page.get_by_label("What clinic.csv holds").select_option("annotations")
    expect(page.locator(".read")).to_contain_text("vital_status")
    page.get_by_label("Survival time").select_option("days_to_death")
    page.get_by_label("Last follow-up").select_option("days_to_last_follow_up")
    page.get_by_label("Survival event").select_option("vital_status")
    first = start_job(page, http)["options"]
    assert first["survival_time_from"] == ["days_to_death", "days_to_last_follow_up"]

    page.get_by_role("button", name="Cancel job").click()
    page.get_by_role("link", name="Run again").click()
    expect(page.get_by_label("Last follow-up")).to_have_value("days_to_last_follow_up")
    expect(page.locator(".also-set")).to_be_hidden()
    page.get_by_label("epochs", exact=True).fill("200")
    expect(page.locator(".also-set")).to_have_text("Also set: epochs=200")
    assert start_job(page, http)["options"] == first | {"epochs": 200, "early_stopping": False}
