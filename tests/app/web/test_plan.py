"""The controls that edit the plan and set a view's options, against a gateway with no worker."""

import json
import random
import shutil
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from harness.generated import three_blobs
from harness.servers import wait_for
from icer_core import read_dataset
from icer_core.options import DepthRule, GapRule, Kind, Transform
from tests.support.browsing import card, download, drop, fits_a_phone, rows, start_job, visit
from tests.support.live import KEY, frames

pytestmark = pytest.mark.usefixtures("empty_service")

SAMPLES = pd.Index([f"s{i}" for i in range(60)], name="sample_id")
RNA, PROTEIN = (
    pd.DataFrame(three_blobs()[f"view_{v}"].round(3), SAMPLES).add_prefix(prefix)
    for v, prefix in enumerate("gp")
)
PIECES = [", ", ",", "=", '"', "'", "<b>", "&amp;", ";", "[", "{", "*", "%", "é", "名", "ж", " a "]


def any_names(seed):
    """Each has a comma, an equals sign and a quotation mark, among other pieces."""
    rng = random.Random(seed)
    for letter in "ABCDEFGHIJKLMNOP":
        pieces = [rng.choice([", ", ","]), "=", '"', *rng.sample(PIECES, 3)]
        yield letter + "".join(rng.sample(pieces, len(pieces))) + letter.lower()


def choose_files(page, files):
    """Each is a data frame, a text or bytes, by its whole name."""
    texts = {k: x.to_csv() if isinstance(x, pd.DataFrame) else x for k, x in files.items()}
    buffers = {k: x.encode() if isinstance(x, str) else x for k, x in texts.items()}
    given = [{"name": k, "mimeType": "text/csv", "buffer": x} for k, x in buffers.items()]
    page.get_by_label("choose files").set_input_files(given)


def reading(page, http):
    """The data set that the page shows, once it has been read."""
    rows(page, "Views")
    return http.get("/datasets").json()["datasets"][0]


def given(dataset, file, part=None):
    """The values of that file's decisions and names which the user set."""
    [entry] = [x for x in dataset["plan"]["files"] if (x["file"], x["part"]) == (file, part)]
    found = entry["decisions"] | entry["names"]
    return {key: own["value"] for key, own in found.items() if own["basis"] == "given"}


@pytest.mark.parametrize("seed", [0, *(pytest.param(i, marks=pytest.mark.slow) for i in (1, 2, 3))])
def test_every_control_takes_any_name(page, http, seed):
    view, other, ids, label, text, feature, clinic, time, event, age, plate, site, *_ = any_names(
        seed
    )
    file, n = f"{view}.csv", np.arange(60)
    table = RNA.set_axis([feature, "f1", "f2", "f3"], axis=1).reset_index(drop=True)
    table = table.assign(**{ids: RNA.index, label: [*"xyz"] * 20, text: [*"uv"] * 30})
    genes = pd.DataFrame(np.arange(480).reshape(8, 60) % 7, [*"ABCDEFGH"], RNA.index)
    genes.loc["__no_feature"] = 900
    columns = {time: n + 9.5, event: n % 2, age: n % 7 + 0.5, plate: n % 3, site: n // 3 % 2}
    visit(page, http)
    choose_files(
        page,
        {
            file: table.to_csv(index=False).encode("utf-16"),
            f"{other}.csv": genes.rename_axis("gene"),
            f"{clinic}.csv": pd.DataFrame(columns, RNA.index),
        },
    )

    def control(name):
        return page.get_by_label(name, exact=True)

    control(f"What {clinic}.csv holds").select_option("annotations")
    expect(card(page, "Files").get_by_role("alert")).to_contain_text("encoding")
    control(f"encoding for {file}").select_option("utf-16")
    control(f"labels_from for {file}").select_option(label)
    page.get_by_role("checkbox", name=text, exact=True).check()
    control(f"ignore for {file}").fill(feature)
    control(f"ignore for {file}").press("Enter")
    control(f"Add an option to {file}").select_option("id_column")
    control(f"id_column for {file}").fill(ids)
    control(f"id_column for {file}").press("Enter")
    page.get_by_role("button", name="Restore __no_feature").click()
    dataset = reading(page, http)
    assert given(dataset, file).items() >= {
        *[("encoding", "utf-16"), ("labels_from", label), ("id_column", ids)],
        *[(text, "ignored"), (feature, "ignored")],
    }
    assert {own["name"]: own["n_features"] for own in dataset["views"]} == {other: 9, view: 3}

    control(f"Change the preparation of {view}").click()
    control(f"Depth or loading of {view}").select_option("none")
    control(f"Weight of {other}").fill("2")
    control("Survival time").select_option(time)
    control("Survival event").select_option(event)
    for group, name in (("Adjust", age), ("Batches", plate), ("Batches", site), ("Numbers", age)):
        page.get_by_role("group", name=group).get_by_label(name, exact=True).check()
    page.get_by_label("Number of clusters").fill("3")
    options = start_job(page, http)["options"]
    assert (options["view_depths"], options["view_weights"]) == ({view: "none"}, {other: 2})
    assert (options["survival_time_from"], options["survival_covariates_from"]) == ([time], [age])
    assert (options["batch_from"], options["covariates_from"]) == ([plate, site], [age])
    page.get_by_role("button", name="Cancel job").click()
    page.get_by_role("link", name="Run again").click()
    assert start_job(page, http)["options"] == options

    visit(page, http)
    choose_files(page, {file: genes.set_axis([*genes.index[:-1], "I"]).rename_axis("gene")})
    control(f"Swap the axes of {view}").click()
    assert reading(page, http)["n_samples"] == 9


def test_a_column_called_as_its_file_and_a_row_are_ignored_and_the_focus_stays(page, http):
    visit(page, http)
    drop(page, {"diet": RNA.assign(diet=["lean", "fat"] * 30), "protein": PROTEIN})
    page.get_by_role("checkbox", name="diet").press("Space")
    assert [cells[:2] for cells in rows(page, "Views")] == [["diet", "4"], ["protein", "6"]]
    expect(page.get_by_role("checkbox", name="diet")).to_be_focused()
    page.get_by_label("ignore for diet.csv").press_sequentially("s30\n")
    assert rows(page, "Views")[0][2] == "59"
    expect(page.get_by_label("ignore for diet.csv")).to_be_focused()

    page.get_by_text("Every decision").click()
    name = page.get_by_label("Change view of diet.csv")
    name.fill("food")
    name.press("Enter")
    assert rows(page, "Views")[0][0] == "food"
    expect(name).to_be_focused()
    assert fits_a_phone(page)


@pytest.mark.slow
def test_a_guess_is_shown_with_its_reason_and_a_saved_plan_reads_a_second_cohort(page, http):
    def cohort(seed):
        values = np.random.default_rng(seed).normal(size=(200, 8)).round(2)
        samples = [f"{group}_{seed + i}" for group in ("ctrl", "treated") for i in range(4)]
        return pd.DataFrame(values, [f"band {i}" for i in range(200)], samples)

    visit(page, http)
    drop(page, {"rna": cohort(1)})
    [entry] = reading(page, http)["plan"]["files"]
    guess = entry["decisions"]["samples_in"]
    expect(card(page, "Guesses")).to_contain_text(guess["reason"])
    page.get_by_role("button", name="Confirm samples_in of rna.csv").click()
    assert given(reading(page, http), "rna.csv")["samples_in"] == guess["value"] == "columns"
    expect(card(page, "Guesses")).to_have_count(0)
    plan = json.loads(download(page, "Save the plan", "plan.json"))
    plan["files"][0]["names"]["band 7"] = "ignored"

    page.get_by_role("link", name="New job").click()
    expect(page.get_by_role("button", name="Remove")).to_have_count(0)
    choose_files(page, {"notes.json": "[1]"})
    expect(card(page, "Files")).to_contain_text("notes.json is not a plan")
    choose_files(page, {"second.csv": cohort(5), "plan.json": json.dumps(plan)})
    assert rows(page, "Views")[0][:3] == ["rna", "199", "8"]
    page.get_by_role("button", name="Swap the axes of rna").click()
    assert rows(page, "Views")[0][:3] == ["rna", "8", "199"]
    page.get_by_role("button", name="Read without it").click()
    assert rows(page, "Views")[0][:3] == ["second", "8", "200"]


@pytest.mark.slow
def test_a_saved_plan_holds_every_choice_and_reads_the_same_from_python(page, http, tmp_path):
    tables = {
        "rna": pd.concat([RNA, RNA[:1] + 2]),
        "protein": pd.concat([PROTEIN, PROTEIN[:1] + 2]),
        "clinic": pd.DataFrame({"weight": np.arange(60.5, 120), "sex": [*"fm"] * 30}, SAMPLES),
        "visits": pd.DataFrame({"days": np.arange(60) % 11, "dose": np.arange(60) % 7}, SAMPLES),
        "truth": pd.DataFrame({"kind": [*"xyz"] * 20}, SAMPLES),
    }
    paths = [tmp_path / f"{name}.csv" for name in tables]
    for path, table in zip(paths, tables.values(), strict=True):
        table.to_csv(path)
    visit(page, http)
    page.get_by_label("choose files").set_input_files(paths)
    for name, role in (("clinic", "mixed"), ("visits", "annotations"), ("truth", "labels")):
        page.get_by_label(f"What {name}.csv holds").select_option(role)
    page.locator("details", has_text="Reading options").evaluate("x => x.open = true")
    page.get_by_label("repeated_ids", exact=True).select_option("mean")
    rows(page, "Views")
    page.get_by_label("Add an option to rna.csv").select_option("repeated_ids")
    page.get_by_label("repeated_ids for rna.csv").select_option("first")
    expect(page.get_by_label("repeated_ids for protein.csv")).to_have_value("mean")

    shown = reading(page, http)
    firsts = {own["name"]: own["values"][0][0] for own in shown["previews"]}
    expected = {"rna": RNA.iloc[0, 0], "protein": PROTEIN.iloc[0, 0] + 1, "clinic": 60.5}
    assert firsts == pytest.approx(expected, abs=1e-4)
    again = read_dataset(*paths, plan=json.loads(download(page, "Save the plan"))).inspection()
    assert (again["n_classes"], again["annotations"]) == (3, ["days", "dose"])
    assert all(again[key] == shown[key] for key in ("views", "previews", "annotations"))


@pytest.mark.slow
def test_a_sheet_is_settled_before_and_after_its_workbook_can_be_read(page, http, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "study, final.xlsx") as book:
        RNA.assign(site=[*"uv"] * 30).to_excel(book, sheet_name="rna=1, log")
        PROTEIN.assign(OS_MONTHS=9.5).to_excel(book, sheet_name="protein")
    visit(page, http)
    page.get_by_label("choose files").set_input_files(path)
    page.get_by_role("checkbox", name="site").check()
    assert [cells[:2] for cells in rows(page, "Views")] == [["rna=1, log", "4"], ["protein", "6"]]
    page.get_by_role("button", name="Restore OS_MONTHS").click()
    assert [cells[1] for cells in rows(page, "Views")] == ["4", "7"]


@pytest.mark.slow
def test_a_dropped_folder_reads_as_its_zip_and_two_files_of_labels_are_named(page, http, tmp_path):
    if page.context.browser.browser_type.name != "chromium":
        pytest.skip("Only Chromium's protocol drops a folder.")
    (folder := tmp_path / "study").mkdir()
    RNA.to_csv(folder / "a.csv")
    PROTEIN.to_csv(folder / "b.csv")
    for name in ("README.md", "plot.png", "manifest.csv", "run.log", "settings.json"):
        (folder / name).write_bytes(b"\x89 not, a table")
    visit(page, http)
    page.get_by_label("choose files").set_input_files(shutil.make_archive(folder, "zip", folder))
    as_zip = sorted(rows(page, "Views"))
    page.get_by_role("button", name="Remove study.zip").click()

    box, session = page.locator(".drop").bounding_box(), page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(folder)], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        event = {"type": kind, "x": box["x"] + 20, "y": box["y"] + 20, "data": data}
        session.send("Input.dispatchDragEvent", event)
    expect(page.get_by_label("What study/a.csv holds")).to_be_visible()
    assert rows(page, "Views") == as_zip

    drop(page, dict.fromkeys(("one", "two"), pd.DataFrame({"class": [*"xyz"] * 20}, RNA.index)))
    for name in ("one", "two"):
        page.get_by_label(f"What {name}.csv holds").select_option("labels")
    expect(card(page, "Files").get_by_role("alert")).to_contain_text("'one.csv' and 'two.csv'")


def test_an_abandoned_preview_is_erased_and_a_deleted_one_is_read_again(page, http):
    def stored():
        page.evaluate("true")
        return http.get("/datasets").json()["datasets"]

    visit(page, http)
    for leave in (page.get_by_role("link", name="New job").click, page.reload):
        drop(page, {"rna": RNA})
        assert reading(page, http)
        leave()
        wait_for(lambda: not stored(), "the draft to go")
    expect(card(page, "Data sets").get_by_text("None yet.")).to_be_visible()

    drop(page, {"rna": RNA})
    http.delete(f"/datasets/{reading(page, http)['id']}")
    page.get_by_role("button", name="Change the preparation of rna").click()
    steps = {"Kind": Kind, "Transform": Transform, "Depth or loading": DepthRule, "Gaps": GapRule}
    for title, values in steps.items():
        offered = page.get_by_label(f"{title} of rna").evaluate("s => [...s].map(o => o.value)")
        assert sorted(offered) == ["", *sorted(get_args(values))]
    page.get_by_label("Kind of rna").select_option("continuous")
    page.get_by_label("Transform of every view").select_option("none")
    page.get_by_label("Gaps of rna").select_option("mean")
    page.get_by_label("Number that marks a gap of rna").fill("-999")
    page.keyboard.press("Tab")
    preview = page.locator(".preview")
    expect(preview).to_contain_text("Preparation: continuous values; -999 taken as a gap;")
    page.get_by_label("Transform of rna").select_option("logs")
    expect(preview).to_contain_text("logs of view 'rna', but it has negative values")
    page.get_by_label("Transform of rna").select_option("")
    job = start_job(page, http)
    assert [own["id"] for own in stored()] == [job["dataset_id"]]
    assert [job["options"][f"view_{x}"] for x in ("kinds", "transforms", "gaps", "gap_marks")] == [
        *({"rna": "continuous"}, {"*": "none"}, {"rna": "mean"}, {"rna": -999})
    ]


@pytest.mark.slow
def test_the_controls_reach_into_archives_stacks_and_arrays(page, http, tmp_path):
    def views():
        return [cells[:3] for cells in rows(page, "Views")]

    def anew():
        page.get_by_role("link", name="New job").click()
        expect(page.get_by_role("button", name="Remove")).to_have_count(0)

    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 80)).round(2), SAMPLES)
    (folder := tmp_path / "rna").mkdir()
    wide.add_prefix("m").assign(ward=[*"uv"] * 30).to_csv(folder / "rna.csv")
    RNA.assign(diet=[*"uv"] * 30).to_csv(folder / "run 2, p=1.csv")
    visit(page, http)
    page.get_by_label("choose files").set_input_files(shutil.make_archive(folder, "zip", folder))
    page.get_by_role("checkbox", name="diet").check()
    expect(card(page, "Guesses")).to_contain_text("ward set aside")
    page.get_by_role("button", name="Confirm ward of rna.csv").click()
    assert sorted(views()) == [["rna", "80", "60"], ["run 2, p=1", "4", "60"]]
    expect(card(page, "Guesses")).to_have_count(0)

    anew()
    drop(page, {"rna_1": RNA[:30], "rna_2": RNA[30:]})
    assert views() == [["rna", "4", "60"]]
    page.get_by_role("button", name="Swap the axes of rna").click()
    assert reading(page, http)["n_samples"] == 4

    anew()
    np.savez(path := tmp_path / "a=b, c.npz", view_0=wide.to_numpy())
    page.get_by_label("choose files").set_input_files(path)
    page.get_by_text("Reading options").click()
    page.get_by_label("samples_in", exact=True).press_sequentially("rows\n")
    assert views() == [["view_0", "80", "60"]]
    page.get_by_role("button", name="Swap the axes of view_0").click()
    assert views() == [["view_0", "60", "80"]]
    expect(page.get_by_label("samples_in", exact=True)).to_have_value("")
    assert given(reading(page, http), path.name, "view_0")["samples_in"] == "columns"


@pytest.mark.slow
def test_new_samples_take_an_option_for_a_file_of_any_name(page, live):
    file = f"{next(any_names(4))}.csv"
    visit(page, live.http, live.address)
    page.get_by_label("API key").press_sequentially(f"{KEY}\n")
    choose_files(page, {file: frames()["@protein"][2:7].to_csv().encode("utf-16")})
    page.get_by_label(f"encoding for {file}", exact=True).select_option("utf-16")
    expect(card(page, "Label new samples")).to_contain_text("5 samples labelled")
