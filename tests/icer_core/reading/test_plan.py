"""A plan that is saved, edited and passed back, and the one that a model keeps."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from icer_core import InputError, infer, read, read_dataset
from icer_core.data.matching import Layout, match_views
from icer_core.data.validation import build_dataset
from icer_core.reading.context import Reading
from tests.icer_core.reading.support import (
    as_new,
    assert_refused,
    assert_views,
    layout_of,
    normal,
    npz,
    says,
    text,
)

GENES, LIPIDS = [f"G{j}x" for j in range(24)], [f"PC {j}:1" for j in range(21)]


def cohort(name, n, first=0):
    """Genes in rows below a title, with semicolons; lipids beside a code; and a clinical table."""
    ids = [f"P{first + i:02d}" for i in range(n)]
    rna = pd.DataFrame(normal(n, 24), ids, GENES)
    lipids = pd.DataFrame(normal(n, 21), ids, LIPIDS)
    table = rna.T.to_csv(sep=";", decimal=",", index_label="gene")
    text(f"{name}_rna.csv", f"Export of {name}\n{table}")
    lipids.assign(ER=np.arange(n) % 2).to_csv(f"{name}_lipids.csv", index_label="id")
    clinic = pd.DataFrame({"height": np.arange(n) + 150.5, "arm": np.arange(n) % 3}, ids)
    clinic.to_csv(f"{name}_clinic.csv", index_label="id")
    return [f"{name}_{kind}.csv" for kind in ("rna", "lipids", "clinic")], rna, lipids


def values(entry):
    return {key: decision["value"] for key, decision in entry["decisions"].items()}


def test_a_plan_holds_each_decision_with_its_basis_and_a_guess_is_a_warning():
    files, *_ = cohort("a", 12)
    plan = infer(files, {"decimal": {"a_lipids": "point"}})
    rna, lipids, _ = plan["files"]
    assert values(rna) == {
        **{"encoding": "utf-8", "delimiter": "semicolon", "header_row": 2, "decimal": "comma"},
        **{"id_column": "gene", "role": "view", "samples_in": "columns", "view": "a_rna"},
        "match_ids": "auto",
    }
    assert {own["basis"] for own in rna["decisions"].values()} == {"certain"}
    assert lipids["decisions"]["decimal"]["basis"] == "given"
    assert (lipids["names"]["ER"]["value"], lipids["names"]["ER"]["basis"]) == ("aside", "guess")
    assert says(read_dataset(*files).warnings, "'ER'", lipids["names"]["ER"]["reason"])
    assert json.loads(json.dumps(plan)) == plan


def test_a_whole_plan_is_carried_out_with_no_decision_weighed(monkeypatch):
    files, rna, lipids = cohort("a", 12)
    plan, decide = infer(files[:2]), Reading.decide
    monkeypatch.setattr(
        Reading,
        "decide",
        lambda self, key, _, *rest, **named: decide(self, key, pytest.fail, *rest, **named),
    )
    dataset = read(files[:2], plan)
    assert_views(dataset, rna, lipids)
    assert dataset.warnings == ()


@pytest.mark.parametrize("key", ["delimiter", "decimal", "samples_in", "role", "view", "ER"])
def test_a_decision_that_the_plan_lacks_is_named(key):
    files = cohort("a", 12)[0][:2]
    plan = infer(files)
    del plan["files"][1]["names" if key == "ER" else "decisions"][key]
    with pytest.raises(InputError, match=rf"leaves open '{key}' for 'a_lipids\.csv'"):
        read(files, plan)


def test_an_edit_is_laid_over_another_cohorts_plan_and_over_a_models():
    first = read_dataset(*cohort("a", 12)[0][:2], ignore=GENES[0], keep="ER")
    files, *_ = cohort("b", 13)
    edit = {"file": "b_rna.csv", "names": {"P00": "ignored"}}
    by_plan = read_dataset(*files[:2], plan={"files": [*first.plan["files"], edit]})
    by_model = as_new(layout_of(first), *files[:2], plan={"files": [edit]})
    for dataset in (by_plan, by_model):
        assert dataset.view_names == ["a_rna", "a_lipids"]
        assert [x.shape for x in dataset.observed] == [(12, 23), (13, 22)]
        assert dataset.plan["files"][0]["names"]["P00"]["basis"] == "given"


def test_an_edit_of_a_file_holds_for_its_parts_and_may_name_the_mask():
    path = npz(a=normal(3, 9), b=normal(3, 9), seen=np.ones((9, 2)))
    edit = {"file": path, "decisions": {"samples_in": "columns", "mask_from": "seen"}}
    dataset = read_dataset(path, plan={"files": [edit]})
    assert_views(dataset, normal(3, 9).T, normal(3, 9).T)
    assert values(dataset.plan["files"][0])["mask_from"] == "seen"
    assert_views(read([path], dataset.plan), normal(3, 9).T, normal(3, 9).T)


def test_an_edit_may_keep_files_from_being_stacked():
    files = [cohort("a", 12)[0][0], cohort("b", 12, first=20)[0][0]]
    edits = [{"file": file, "decisions": {"stack": "no", "match_ids": "exact"}} for file in files]
    dataset = read_dataset(*files, plan={"files": edits})
    assert dataset.view_names == ["a_rna", "b_rna"]
    assert values(dataset.plan["files"][0])["stack"] == "no"


def test_a_suggestion_says_which_entry_of_a_plan_it_is_for():
    with pytest.raises(InputError) as caught:
        read_dataset(npz(a=normal(4, 4)))
    assert [own["place"] for own in caught.value.suggestions] == [["data.npz", "a"]]


@pytest.mark.parametrize("names", [None, ["x.csv", "y.csv", "z.csv"]])
def test_an_edited_plan_reads_a_second_cohort_under_other_names(names):
    plan = read_dataset(*cohort("a", 12)[0]).plan
    of_rna, of_lipids, of_clinic = plan["files"]
    of_rna["decisions"]["view"]["value"] = "expression"
    of_rna["names"] = {GENES[5]: "ignored", GENES[11]: "aside"}
    of_lipids["names"]["ER"]["value"] = "data"
    of_clinic["decisions"] |= {"role": "annotations", "labels_from": "arm"}
    text("plan.json", json.dumps(plan))

    files, rna, lipids = cohort("b", 15, first=40)
    files = [Path(file).rename(name) for file, name in zip(files, names or files, strict=True)]
    dataset = read_dataset(*files, plan="plan.json")
    assert dataset.view_names == ["expression", "a_lipids"]
    assert_views(
        dataset, rna.drop(columns=[GENES[5], GENES[11]]), lipids.assign(ER=np.arange(15) % 2)
    )
    assert (list(dataset.annotations), dataset.warnings) == (["height", GENES[11]], ())
    assert dataset.labels.tolist() == [0, 1, 2] * 5


def test_what_a_plan_leaves_open_is_inferred_and_an_option_beats_it():
    plan = read_dataset(*cohort("a", 12)[0][:2]).plan
    files, rna, lipids = cohort("a", 13)
    with open(files[1], "a") as file:
        file.write(f"Total{',1' * 22}\n")
    dataset = read_dataset(*files[:2], plan=plan, keep="ER")
    assert_views(dataset, rna, lipids.assign(ER=np.arange(13) % 2))
    assert says(dataset.warnings, "'Total'")


def test_files_with_one_view_in_the_plan_are_stacked_and_others_are_not():
    files = [cohort("a", 12)[0][0], cohort("b", 12, first=20)[0][0]]
    plan = read_dataset(*files).plan
    assert read_dataset(*files, plan=plan).view_names == ["rna"]
    plan["files"][1]["decisions"] |= {"view": "other", "match_ids": "exact"}
    assert read_dataset(*files, plan=plan).view_names == ["rna", "other"]


def test_a_plan_for_arrays_gives_each_variable_its_role_and_axis():
    arrays = {"a": normal(6, 9), "b": normal(6, 9), "c": np.arange(9) % 2}
    plan = read_dataset(npz("one.npz", **arrays)).plan
    by_part = {entry["part"]: entry["decisions"] for entry in plan["files"]}
    assert by_part["a"]["samples_in"]["basis"] == "guess"
    by_part["a"]["samples_in"], by_part["b"]["role"] = "columns", "ignored"
    by_part["c"]["role"] = "labels"
    dataset = read_dataset(npz("two.npz", **arrays), plan=plan)
    assert_views(dataset, arrays["a"].T)
    assert (dataset.labels.tolist(), dataset.warnings) == (arrays["c"].tolist(), ())


@pytest.mark.parametrize(
    ("write", "phrase"),
    [
        (lambda x: x.T.to_csv("a.csv"), "samples_in=a=columns"),
        (lambda x: x.to_csv("a.csv", header=False), "holds numbers"),
    ],
)
def test_a_file_that_is_not_laid_out_as_the_plan_says_is_not_misread_in_silence(write, phrase):
    frame = pd.DataFrame(normal(8, 24), [f"P{i}" for i in range(8)], GENES)
    frame.to_csv("a.csv")
    plan = read_dataset("a.csv").plan
    write(frame)
    try:
        said = read_dataset("a.csv", plan=plan).warnings
    except InputError as error:
        said, phrase = [str(error)], "The plan takes the IDs"
    assert says(said, phrase)


@pytest.mark.parametrize(
    ("entry", "phrases"),
    [
        ({"decisions": {"samples_in": "colums"}}, ["'a.csv'", "'colums'", "'rows' or 'columns'"]),
        ({"decisions": {"sample_in": "rows"}}, ["'sample_in'", "did you mean 'samples_in'"]),
        ({"decisions": {"header_row": {"value": "x"}}}, ["'x' for header_row"]),
        ({"decisions": {"id_column": "Nr"}}, ["'Nr'", "it has 'id', 'p', 'q'"]),
        ({"decisions": {"labels_from": "kind"}}, ["'kind'", "not there"]),
        ({"decisions": {"role": "sample_ids"}}, ["cannot have"]),
        ({"decisions": {"role": "long"}}, ["a column each"]),
        ({"names": {"p": "drop"}}, ["'drop' for 'p'", "'ignored'"]),
        ({"name": {}}, ["did you mean 'names'"]),
        ({"file": "b.csv", "features": ["x", "y"]}, ["is for 'b.csv'", "'a.csv'"]),
    ],
)
def test_a_faulty_entry_is_named(entry, phrases):
    text("a.csv", "id,p,q\ns1,1,2\ns2,3,4\n")
    assert_refused("a.csv", *phrases, plan={"files": [{"file": "a.csv"} | entry]})


@pytest.mark.parametrize(
    ("plan", "phrase"),
    [
        ('{"files": [}', "line 1 column 12"),
        ("absent.json", "cannot be read"),
        ({"file": []}, 'no list "files"'),
        ({"version": 2, "files": []}, "version 1"),
        ({"files": [{"file": "a.csv"}] * 2}, "two entries"),
    ],
)
def test_a_faulty_plan_is_refused(plan, phrase):
    assert_refused(text("a.csv", "id,p\ns1,1\n"), phrase, plan=plan)


def test_a_name_or_an_entry_that_fits_nothing_gets_a_warning():
    entries = [{"file": "a.csv", "names": {"x": "ignored"}}, {"file": "b.csv"}]
    dataset = read_dataset(text("a.csv", "id,p\ns1,1\n"), plan={"files": entries})
    assert says(dataset.warnings, "names 'x'")
    assert says(dataset.warnings, "entry for 'b.csv'")


def test_a_model_reads_by_its_plan_what_alone_is_unclear():
    fitted = layout_of(read_dataset(text("a.csv", "id;p;q\ns1;1,25;2\ns2;3,5;4\n")))
    text("new.csv", "id;p;q\ns9;1,049;2\n")
    assert_refused("new.csv", "decimal")
    assert_views(as_new(fitted, "new.csv"), [[1.049, 2]])
    fitted = layout_of(read_dataset(npz(a=normal(4, 9)), samples_in="columns"))
    assert_views(as_new(fitted, npz("new.npz", a=normal(4, 4))), normal(4, 4).T)


def test_what_new_samples_show_for_certain_beats_the_model_s_plan():
    files, rna, _ = cohort("a", 12)
    for plan in (None, read_dataset(files[0]).plan):
        fitted = layout_of(read_dataset(files[0], plan=plan))
        rna[:2].to_csv("new.csv", index_label="sample")
        assert_views(as_new(fitted, "new.csv"), rna[:2])


def test_the_options_that_a_model_of_the_second_release_kept_carry_over():
    options = {"a": {"decimal": "comma", "ignore": ["site"], "id_column": ["Nr"]}}
    fitted = Layout(["a"], [2], [["p", "q"]], {}, [], {"reader": 2, "options": options})
    new = as_new(fitted, text("b.csv", 'Nr,p,q,site\n7,"1,049",2,u\n'))
    assert_views(new, [[1.049, 2]])
    assert new.sample_ids == ["7"]


def test_new_samples_with_a_few_of_the_features_get_gaps_for_the_others():
    files, rna, _ = cohort("a", 12)
    fitted, kept = layout_of(read_dataset(files[0])), [20, 3, 7]
    rna.iloc[:, kept].T.to_csv("panel.csv")
    new = as_new(fitted, "panel.csv")
    assert_views(new, rna.iloc[:, kept].reindex(columns=GENES))
    assert new.lacking["a_rna"].tolist() == sorted(set(range(24)) - set(kept))
    assert says(new.warnings, "lacks 21", "'G0x'")
    with pytest.raises(InputError, match="lacks 23"):
        match_views(build_dataset({"a_rna": rna.iloc[:, :1]}), False, fitted)


def test_a_sparse_view_stores_nothing_for_the_features_that_it_lacks():
    fitted = Layout(["a"], [4], [[*"pqrs"]], {}, [], {})
    given = build_dataset({"a": sparse.csr_array([[1.0, 2.0], [0.0, 3.0]])})
    new = match_views(replace(given, feature_names=[["s", "q"]]), False, fitted)
    assert (new.observed[0].nnz, new.lacking["a"].tolist()) == (3, [0, 2])
    assert_views(new, [[0, 2, 0, 1], [0, 3, 0, 0]])
