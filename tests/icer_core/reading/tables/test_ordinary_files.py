"""Tables of features, codes beside an assay, a table alone, and whatever pandas reads."""

import bz2
import lzma
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from icer_core import read_dataset
from icer_core.data.matching import Layout
from icer_core.reading.formats import delimited
from icer_core.reading.reader import read_new_samples
from tests.icer_core.reading.support import assert_refused, assert_views, normal, npz, says, text

IDS, PEAKS = [f"urine_{i}" for i in range(24)], [f"M{j + 1}" for j in range(30)]
DATA = pd.DataFrame(normal(24, 30), IDS, PEAKS)
WORDS = [f"acid {j}" for j in range(30)]
ABOUT = {
    "numbers": {"Name": PEAKS, "Label": WORDS, "missing": np.arange(30) % 7, "cv": normal(30)},
    "text only": {"Name": PEAKS, "Label": WORDS, "origin": ["diet", "host"] * 15},
    "by its second column": {"Name": WORDS, "code": PEAKS, "mass": normal(30)},
    "masses": {"peak": PEAKS[::-1], "mz": normal(30), "rt": normal(30)[::-1]},
}


@pytest.mark.parametrize("name", ["Compounds", "annotations"])
@pytest.mark.parametrize("about", ABOUT)
def test_a_table_of_features_is_set_aside_and_turns_nothing(about, name):
    DATA.to_csv("data.csv", index_label="SampleID")
    pd.DataFrame(ABOUT[about]).to_csv(f"{name}.csv", index=False)
    dataset = read_dataset(f"{name}.csv", "data.csv")
    assert_views(dataset, DATA)
    assert (dataset.sample_ids, dataset.annotations) == (IDS, {})
    assert [item["name"] for item in dataset.set_aside] == [name]


@pytest.mark.parametrize("corner", ["metabolite", ""])
def test_a_table_of_features_beside_features_in_rows_is_set_aside(corner):
    DATA.T.to_csv("data.csv", index_label=corner)
    pd.DataFrame(ABOUT["masses"]).to_csv("about.csv", index=False)
    assert_views(read_dataset("data.csv", "about.csv"), DATA)


def test_a_table_of_samples_still_turns_a_view_whose_corner_names_its_header():
    DATA.T.to_csv("data.csv", index_label="SampleID")
    pd.DataFrame({"age": normal(24), "crp": normal(24)}, IDS).to_csv("clinic.csv", index_label="id")
    assert read_dataset("data.csv", "clinic.csv").sample_ids == IDS


NAMES = [f"{a}{b}ine" for a in ("Al", "Gl", "Ser", "Val", "Tyr", "Lys") for b in "aeiou"]
LONG_IDS = [f"AB{i:03d}" for i in range(50)]


@pytest.mark.parametrize("about", [{"cv": normal(30)}, {"origin": ["diet", "host"] * 15}])
@pytest.mark.parametrize(
    ("rows", "columns", "has_second_view"),
    [(LONG_IDS, NAMES, False), (LONG_IDS[:20], PEAKS, False), (LONG_IDS, PEAKS, True)],
)
def test_a_table_of_features_under_any_name_turns_nothing(about, rows, columns, has_second_view):
    view = pd.DataFrame(normal(len(rows), 30), rows, columns)
    view.to_csv("a.csv")
    pd.DataFrame(about, columns).to_csv("b.csv", index_label="Name")
    pd.DataFrame(normal(len(rows), 45), rows).add_prefix("gene").to_csv("c.csv")
    dataset = read_dataset("a.csv", "b.csv", *(["c.csv"] if has_second_view else []))
    assert (dataset.sample_ids, dataset.feature_names[0]) == (rows, columns)
    assert says(dataset.warnings, "describe its features", "keep=b=b")


@pytest.mark.parametrize(("rows", "is_guess"), [(NAMES[:12], False), (LONG_IDS, True)])
def test_a_list_of_samples_turns_a_view_with_a_warning_unless_the_names_show_it(rows, is_guess):
    ids = [f"K{i}" for i in range(20)]
    pd.DataFrame(normal(len(rows), 20), rows, ids).to_csv("a.csv")
    pd.DataFrame({"crp": normal(20)}, ids).to_csv("b.csv", index_label="Name")
    dataset = read_dataset("a.csv", "b.csv")
    assert (dataset.sample_ids, says(dataset.warnings, "ignore=b")) == (ids, is_guess)


@pytest.mark.parametrize(
    "content",
    [
        "country,2001,2002\nChad,1.5,2\nPeru,3,4.5\n",
        "country,2001,2002\nChad,15,20\nPeru,30,45\n",
        "country,2020,2010,1990\nChad,15,20,7\nPeru,30,45,8\n",
        "1990,2005\n1.5,2\n3,4.5\n",
    ],
)
def test_a_header_of_years_is_read_as_pandas_reads_it(content):
    expected = pd.read_csv(text("a.csv", content)).select_dtypes("number")
    dataset = read_dataset("a.csv")
    assert_views(dataset, expected)
    assert (dataset.feature_names, dataset.warnings) == ([list(expected)], ())


def test_years_above_other_years_are_data():
    assert read_dataset(text("a.csv", "p1,1990,1991\np2,1985,2003\np3,1970,1999\n")).n_samples == 3


CODES = {"ER": np.arange(24) % 2, "Her2": np.arange(24) % 4 // 2, "pT1": np.arange(24) % 3}
SYMBOLS = [f"{a}{b}X{j}" for j, (a, b) in enumerate(zip("ABCDEF" * 5, "GHIJK" * 6, strict=True))]


@pytest.mark.parametrize("is_turned", [False, True])
@pytest.mark.parametrize(("features", "place"), [(PEAKS, 0), (PEAKS, 14), (SYMBOLS, 30)])
def test_codes_beside_an_assay_are_set_aside_with_a_warning(features, place, is_turned):
    table = DATA.set_axis(features, axis=1)
    for name, codes in CODES.items():
        table.insert(place, name, np.where(np.arange(24) == 3, np.nan, codes))
    table.T.to_csv("a.csv", index_label="gene") if is_turned else table.to_csv("a.csv")
    dataset = read_dataset("a.csv")
    assert_views(dataset, DATA)
    assert set(dataset.annotations) == set(CODES)
    assert says(dataset.warnings, "'Her2'")


def test_features_with_few_values_stay_among_their_like():
    rare = np.random.default_rng(0).poisson(np.geomspace(0.3, 300, 30), (24, 30))
    for table in (pd.DataFrame(rare, IDS, SYMBOLS), DATA.assign(M1=CODES["ER"], M30=CODES["pT1"])):
        table.to_csv("a.csv", index_label="id")
        dataset = read_dataset("a.csv")
        assert_views(dataset, table)
        assert dataset.warnings == ()


@pytest.mark.parametrize(
    ("rows", "columns", "axis", "is_guess"),
    [
        ("gene_{}", "lib{}", "columns", False),
        ("x{}y", "ctrl_{}", "columns", True),
        ("x{}y", "S{}", "rows", True),
        ("x{}y", "channel {}", "rows", False),
    ],
)
def test_a_table_alone_is_judged_by_its_names_and_shape(rows, columns, axis, is_guess):
    pd.DataFrame(normal(60, 6)).rename(index=rows.format, columns=columns.format).to_csv("a.csv")
    dataset = read_dataset("a.csv")
    assert dataset.origins["a"]["axis"] == axis
    assert len(dataset.warnings) == is_guess


@pytest.mark.parametrize("content", ["1.5 2\n3 -4\n", "a b\n1.5 2\n3 -4\n", "s1 1.5 2\ns2 3 -4\n"])
def test_spaces_part_the_numbers_of_a_csv(content):
    assert_views(read_dataset(text("a.csv", content)), [[1.5, 2], [3, -4]])


def test_a_space_within_a_class_or_a_number_parts_nothing():
    labels = text("classes.csv", "stage\nStage 1\nStage 2\n")
    dataset = read_dataset(text("a.csv", "dose\n1 200\n3 400\n"), labels=labels)
    assert_views(dataset, [[1200], [3400]])
    assert dataset.class_names == ["Stage 1", "Stage 2"]


NOTES = "id,age,notes\ns1,50,{}\ns2,60,{}\ns3,70,{}\n"
AS_PANDAS = {
    "a line break in the last row": NOTES.format("a", "b", '"c\n\n# d, e: f"'),
    "a line break in every row": NOTES.format('"a\nb"', '"c;\nd;\ne"', '"f\r\ng"'),
    "a line break in the header": NOTES.format(*"abc").replace("age", '"age\n(years)"'),
    "quotes within cells": NOTES.format('5" tall', '"a ""b"""', "c"),
    "a short row": NOTES.format("", "b", "c").replace("50,", "50"),
    "mostly short rows": "id,age,notes\ns1,50\ns2,60,b\ns3,70\n",
    "old line ends": NOTES.format(*"abc").replace("\n", "\r"),
    "a gap as C writes it": NOTES.format(*"abc").replace("60", "-1.#IND"),
}


@pytest.mark.parametrize("block", [3, 2**20])
@pytest.mark.parametrize("form", AS_PANDAS)
def test_what_pandas_reads_with_its_defaults_reads_the_same(form, block, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", block)
    expected = pd.read_csv(text("clinic.csv", AS_PANDAS[form]), index_col=0)
    rna = text("rna.csv", "id,p,q\ns1,1,2\ns2,3,4\ns3,5,6\n")
    age, notes = read_dataset(rna, annotations="clinic.csv").annotations.values()
    np.testing.assert_array_equal(age, expected.iloc[:, 0])
    assert notes == [None if pd.isna(x) else x for x in expected["notes"]]


def test_a_short_row_gets_a_warning_and_only_a_short_last_one_is_refused():
    dataset = read_dataset(text("a.csv", "id,p,q\ns1,1,2\ns2,3\ns3,5,6\n"))
    assert says(dataset.warnings, "'s2'", "too few cells")
    assert_refused(text("a.csv", "id,p,q\ns1,1,2\ns2,3,4\ns3,5"), "'s3,5'", "2 cells")


@pytest.mark.parametrize(
    ("name", "compress"), [("a.csv.bz2", bz2.compress), ("a.csv.xz", lzma.compress)]
)
def test_a_table_may_be_compressed_as_pandas_allows(name, compress):
    Path(name).write_bytes(compress(b"id,p\ns1,1\ns2,2\n"))
    assert read_dataset(name).view_names == ["a"]


def test_a_table_of_many_blocks_reads_as_one_of_a_single_block(monkeypatch):
    table = DATA.round().astype(int).astype(object)
    table.iloc[-1, 4] = "2,5"  # the first decimal mark comes late
    table.insert(15, "label", ["01", "02"] * 12)
    table.to_csv("a.csv", sep=";")
    whole = read_dataset("a.csv")
    monkeypatch.setattr(delimited, "_SMALL_BYTES", 1)
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 150)
    dataset = read_dataset("a.csv")
    assert_views(dataset, whole.observed[0])
    assert (dataset.observed[0][-1, 4], dataset.class_names) == (2.5, ["01", "02"])


@pytest.mark.parametrize(
    ("views", "lists"),
    [
        (["view_0", "view_1"], ["feature_names_0", "feature_names_1"]),
        (["X1", "X2"], ["feature_names_0", "feature_names_1"]),
        (["rna", "cnv"], ["RNA_features", "features_cnv"]),
    ],
)
def test_views_of_one_width_each_get_their_own_list_of_names(views, lists):
    names = [["p", "q"], ["r", "s"]]
    arrays = dict(zip(views + lists, [normal(5, 2), normal(5, 2), *names], strict=True))
    assert read_dataset(npz(**arrays)).feature_names == names


def test_a_lone_numbered_list_names_the_view_of_its_number():
    arrays = {"view_0": normal(5, 2), "view_1": normal(5, 2), "view_names": ["rna", "cnv"]}
    dataset = read_dataset(npz(**arrays, feature_names_1=["p", "q"]))
    assert dataset.feature_names == [None, ["p", "q"]]


@pytest.mark.parametrize("options", [{"ignore": "view_0"}, {"views": "view_1"}])
def test_the_names_of_a_view_that_is_left_out_go_to_no_other(options):
    lists = {"feature_names_0": ["p", "q"], "feature_names_1": ["r", "s"]}
    path = npz(view_0=normal(5, 2), view_1=normal(5, 2), **lists)
    assert read_dataset(path, **options).feature_names == [["r", "s"]]
    earlier = Layout(["view_1"], [2], [["p", "q"]], {}, [], {})  # as 0.2.0 named them
    assert read_new_samples(path, fitted=earlier, **options).feature_names == [["p", "q"]]


def test_lists_that_count_from_0_name_views_that_count_from_1():
    views = {"X1": normal(5, 2), "X2": normal(5, 2), "X3": normal(5, 3)}
    path = npz(**views, feature_names_0=["p", "q"], feature_names_1=["r", "s"])
    assert read_dataset(path).feature_names == [["p", "q"], ["r", "s"], None]


@pytest.mark.parametrize("corner", ["", "ID", "Sample"])
def test_a_table_that_may_describe_features_never_turns_a_view_in_silence(corner):
    about = {"missing": np.arange(30) % 7, "cv": normal(30)}
    pd.DataFrame(about, PEAKS).to_csv("about.csv", index_label="Name")
    DATA.to_csv("data.csv", index_label=corner)
    dataset = read_dataset("data.csv", "about.csv")
    assert_views(dataset, DATA)
    assert says(dataset.warnings, "a guess", "keep=about=about")
    assert read_dataset("data.csv", "about.csv", keep="about=about").sample_ids == PEAKS
    assert read_dataset("data.csv", "about.csv", samples_in="data=columns").warnings == ()

    genes = [f"{a}{b}{c}1" for a in "ABCDE" for b in "FGH" for c in "KL"]
    pd.DataFrame(about, genes).to_csv("about.csv", index_label="Name")
    DATA.set_axis(genes, axis=1).to_csv("data.csv", index_label=corner)
    assert_views(read_dataset("data.csv", "about.csv"), DATA)


def test_codes_beside_counts_are_set_aside_and_beside_a_few_named_tests_get_a_warning():
    counts = pd.DataFrame(np.random.default_rng(0).poisson(200, (24, 30)), IDS, SYMBOLS)
    counts.assign(**CODES).to_csv("a.csv", index_label="id")
    assert_views(read_dataset("a.csv"), counts)
    tests = DATA.set_axis([name[:2].lower() + "ine" for name in SYMBOLS], axis=1)
    tests.assign(**CODES).to_csv("a.csv", index_label="id")
    assert says(read_dataset("a.csv").warnings, "'Her2'", "read as a feature")


@pytest.mark.parametrize("header", ["", "x y\n"])
def test_spaces_that_could_group_thousands_part_the_cells_with_a_warning(header):
    path = text("a.csv", f"{header}664 550\n665 557\n597 575\n664 550\n")
    dataset = read_dataset(path)
    assert dataset.observed[0].shape == (4, 2)
    assert says(dataset.warnings, "delimiter=a=comma")
    assert read_dataset(path, delimiter="a=comma").observed[0][0] == 664_550


def test_numbers_that_spaces_part_may_have_a_class_beside_them():
    dataset = read_dataset(text("a.csv", "p q class\n1.5 2 a\n3 -4 b\n5 6 a\n"))
    assert_views(dataset, [[1.5, 2], [3, -4], [5, 6]])
    assert dataset.class_names == ["a", "b"]


@pytest.mark.parametrize("classes", [["18 - 30", "31 - 50"], ["0.5 mg", "1.5 mg"]])
def test_a_range_or_a_dose_is_one_class(classes):
    labels = text("classes.csv", "\n".join(["age group", *classes, ""]))
    assert read_dataset(text("a.csv", "p\n1.5\n2\n"), labels=labels).class_names == classes


def test_the_first_full_row_may_come_after_any_number_of_short_ones():
    rows = "".join(f"s{i},{i}.5{',3' if i > 150 else ''}\n" for i in range(200))
    path = text("a.csv", f"id,p,q\n{rows}")
    assert_views(read_dataset(path), pd.read_csv(path, index_col=0))


def test_short_last_lines_with_numbers_are_not_dropped_in_silence():
    dataset = read_dataset(text("a.csv", "p,q,r\n1.5,2,3\n4.5,5,6\n7.5,8,9\n,1\n,2\n"))
    assert says(dataset.warnings, "were ignored")
