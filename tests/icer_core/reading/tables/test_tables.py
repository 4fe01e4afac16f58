"""One table, as people and programs save it."""

import datetime
import re
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from icer_core import read_dataset
from tests.icer_core.reading.support import assert_refused, assert_views, normal, says, sizes, text

CLEAN = "id,a,b,c\n007,1.5,2,-3\n008,0.25,1200,6\nNA,7,8.125,9\nx4,1,2,3.5\n"
ROWS = CLEAN.partition("\n")[2]
VALUES = [[1.5, 2, -3], [0.25, 1200, 6], [7, 8.125, 9], [1, 2, 3.5]]
IDS = ["007", "008", "NA", "x4"]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def each_line(template, content=CLEAN):
    return "".join(template.format(line) + "\n" for line in content.splitlines())


SAME = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "lined up with spaces": each_line("  {} ").replace(",", "    "),
    "spaces after commas": CLEAN.replace(",", ", "),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "decimal commas and thousands": GERMAN.replace("1200", "1.200,0"),
    "decimal commas in quotes": each_line('"{}"', GERMAN).replace(";", '","'),
    "thousands": CLEAN.replace("1200", '"1,200"'),
    "thin spaces and a true minus": CLEAN.replace("1200", "1\u202f200").replace("-", "\u2212"),
    "exponents": CLEAN.replace("1200", "1.2E+03"),
    "title": "Expression, batch 2\n" + CLEAN,
    "padded title": "Expression,,,\n,,,\n" + CLEAN,
    "title over semicolons": "Messung, März\n\n" + GERMAN,
    "export details": "Exported by,Ann\nRows,4\n\n" + CLEAN,
    "comments": "# made by a pipeline\n# version 2.1\n" + CLEAN,
    "Excel's separator line": "sep=;\n" + GERMAN,
    "units": "id,a,b,c\n,mg,mg,ml\n" + ROWS,
    "groups above the header": ",early,early,late\n" + CLEAN,
    "empty rows": "\n" + CLEAN.replace("\n008", "\n\n,,,\n  \n008") + ",,,\n\n",
    "trailing separators": each_line("{},"),
    "trailing separators below the header": "id,a,b,c\n" + each_line("{},", ROWS),
    "empty first column": each_line(",{}"),
    "blank corner": ",a,b,c\n" + ROWS,
    "R's short header": "a,b,c\n" + ROWS,
    "R's short header under a title": "Results\na,b,c\n" + ROWS,
    "R's short header through a spreadsheet": "a,b,c,\n" + ROWS,
    "R's write.table": '"a" "b" "c"\n' + re.sub(r"(?m)^(\w+)", r'"\1"', ROWS).replace(",", " "),
    "row numbers": ",id,a,b,c\n" + "".join(f"{i},{r}\n" for i, r in enumerate(ROWS.split())),
    "row numbers after a filter": ",id,a,b,c\n"
    + "".join(f"{3 * i},{r}\n" for i, r in enumerate(ROWS.split())),
    "IDs last": "".join("{2},{0}\n".format(*line.partition(",")) for line in CLEAN.split()),
    "a row of dashes for units": "id,a,b,c\n,-,-,-\n" + ROWS,
    "a footnote in the column of IDs": CLEAN + ",,,\n* measured twice,,,\n",
    "a trailer": CLEAN + "\nExported by,Ann\nSource: the lab\n",
    "a long preamble": "# a remark, of many\n" * 300 + "#1,2,3,4\n" + CLEAN,
    "a closing comment": CLEAN + "# end of export\n",
    "unseen spaces": CLEAN.replace("x4", "x4\u200b\u00a0"),
    "features in rows": "gene,007,008,NA,x4\na,1.5,0.25,7,1\nb,2,1200,8.125,2\nc,-3,6,9,3.5\n",
}


@pytest.mark.parametrize("form", SAME)
def test_a_table_as_saved_equals_the_clean_one(form):
    dataset = read_dataset(text("rna.csv" if "lined" not in form else "rna.txt", SAME[form]))
    assert_views(dataset, VALUES)
    assert (dataset.view_names, dataset.sample_ids) == (["rna"], IDS)
    assert (dataset.feature_names, dataset.warnings) == ([["a", "b", "c"]], ())


@pytest.mark.parametrize("form", [*(f for f in SAME if "short" in f), "title", "decimal commas"])
def test_a_wide_table_reads_in_the_same_way(form):
    frame = pd.DataFrame(normal(12, 300)).add_prefix("g").rename(index="s{}".format)
    german = {"sep": ";", "decimal": ","} if "decimal" in form else {}
    header, _, rows = frame.to_csv(
        index_label=False if "short" in form else "id", **german
    ).partition("\n")
    title, padding = "Results\n" * ("title" in form), "," * ("spreadsheet" in form)
    dataset = read_dataset(text("rna.csv", f"{title}{header}{padding}\n{rows}"))
    assert_views(dataset, frame)
    assert (dataset.sample_ids, dataset.feature_names) == (list(frame.index), [list(frame)])


AMBIGUOUS = {
    "two headers": (
        "x,p,q,r\n" + CLEAN.replace("id", "y"),
        ["rows 1 and 2", "header_row"],
        {"header_row": 2},
    ),
    "a text column": (
        each_line("{},north").replace("north", "site", 1),
        ["'site'", "'north'", "ignore=rna=site"],
        {"ignore": "site"},
    ),
    "a repeated ID": (
        CLEAN + "008,0,0,0\n",
        ["'008'", "2 times", "repeated_ids"],
        {"repeated_ids": "first"},
    ),
}


@pytest.mark.parametrize("case", AMBIGUOUS)
def test_an_ambiguous_table_names_the_option_that_settles_it(case):
    content, phrases, options = AMBIGUOUS[case]
    assert_refused(text("rna.csv", content), *phrases)
    dataset = read_dataset("rna.csv", **options)
    assert_views(dataset, VALUES)
    assert dataset.sample_ids == IDS


FAULTY = {
    "a word in a cell": (CLEAN.replace("8.125", "about 8"), ["'NA'", "'about 8'", "'b'"]),
    "both decimal marks": (GERMAN.replace("3,5", "3.5"), ["'3.5'", "decimal"]),
    "a long row": (CLEAN.replace(",-3", ",-3,4"), ["'007,1.5,2,-3,4'", "5 cells"]),
    "an open quote in the last column": ('id,a,b\ns1,1,x\ns2,2,"y\ns3,3,z\n', ["quote"]),
    "decimal commas between commas": (CLEAN.replace(".", ","), ["cells"]),
    "a first sample that is all text": (CLEAN.replace("1.5,2,-3", "ND,ND,ND"), ["'007'", "'ND'"]),
    "a failed look-up for an ID": (CLEAN.replace("008", "#N/A"), ["sample 2", "no ID"]),
    "tables side by side": ("id,a,,id,b\n11,1.5,,12,3\n12,2.5,,11,4\n", ["side by side"]),
    "every number split at its comma": ("a,b\n1,5,2,5\n3,25,4,75\n7,1,0,3\n", ["decimal comma"]),
    "a remark among the rows": (CLEAN.replace("x4", "Source: the lab\nx4"), ["'Source: the lab'"]),
    "a last row cut short": (CLEAN + "x5\n", ["'x5'", "1 cell"]),
    "a repeated header": (CLEAN + CLEAN, ["the row 'id'", "'a'"]),
    "no ID": (CLEAN.replace("008", ""), ["sample 2", "no ID"]),
    "infinity": (CLEAN.replace("1200", "-Inf"), ["infinite", "'008'"]),
    "only a header": ("id,a,b\n", ["no rows"]),
    "only space": (" \n\n,,\n", ["empty"]),
    "units in every cell": ("id,a\ns1,1 mg\ns2,2 mg\ns3,4 mg\n", ["'1 mg'"]),
    "an open quote": (CLEAN.replace("008", '"008'), ["rna.csv"]),
    "NUL": (CLEAN.replace("x4", "x4\0"), ["NUL", "encoding"]),
}


@pytest.mark.parametrize("fault", FAULTY)
def test_a_faulty_table_is_refused_with_the_cause(fault):
    content, phrases = FAULTY[fault]
    assert_refused(text("rna.csv", content), *phrases)


@pytest.mark.parametrize("gap", ["", "NA", "NaN", "n/a", "#N/A", "#DIV/0!", " null ", "."])
def test_a_gap_is_counted_and_a_row_of_gaps_is_a_missing_view(gap):
    dataset = read_dataset(text("rna.csv", CLEAN.replace("1200", gap) + f"x5,{gap},{gap},{gap}\n"))
    assert sizes(dataset) == [("rna", 3, 4)]
    assert np.isnan(dataset.observed[0][1, 1])
    assert says(dataset.warnings, "1 empty cells")


@pytest.mark.parametrize(("mark", "sep", "thousands"), [(",", "\t", "point"), (".", ";", "comma")])
def test_a_mark_before_three_digits_needs_the_option(mark, sep, thousands):
    text("rna.csv", "id|a\ns1|1~234\ns2|12\n".replace("|", sep).replace("~", mark))
    assert_refused("rna.csv", f"'1{mark}234'", "decimal")
    assert_views(read_dataset("rna.csv", decimal=thousands), [[1234], [12]])
    other = "comma" if thousands == "point" else "point"
    assert_views(read_dataset("rna.csv", decimal=other), [[1.234], [12]])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_needs_the_option(encoding):
    assert_refused(text("rna.csv", CLEAN.replace("x4", "Zoë"), encoding), "utf-8", encoding)
    assert read_dataset("rna.csv", encoding=encoding).sample_ids[-1] == "Zoë"


def test_true_and_false_are_numbers():
    assert_views(read_dataset(text("a.csv", "id,a,b\ns1,TRUE,2\ns2,FALSE,3\n")), [[1, 2], [0, 3]])


@pytest.mark.parametrize("style", [{}, {"delimiter": ","}, {"fmt": "%16.8e"}, {"delimiter": "\t"}])
def test_bare_numbers_lose_no_row_to_a_header(style):
    np.savetxt("a.txt", normal(8, 4), **style)
    dataset = read_dataset("a.txt")
    assert_views(dataset, normal(8, 4))
    assert (dataset.sample_ids, dataset.feature_names) == (None, None)


def test_the_header_that_numpy_writes_as_a_comment_names_the_features():
    for delimiter in ", ":
        np.savetxt("a.txt", normal(8, 3), delimiter=delimiter, header=delimiter.join("abc"))
        dataset = read_dataset("a.txt")
        assert_views(dataset, normal(8, 3))
        assert dataset.feature_names == [["a", "b", "c"]]


@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("width", [1, 2, 7])
def test_the_numbers_that_pandas_gives_rows_and_columns_are_not_data(index, width):
    pd.DataFrame(normal(8, width)).to_csv("a.csv", index=index)
    dataset = read_dataset("a.csv")
    assert_views(dataset, normal(8, width))
    assert dataset.sample_ids is None


def test_a_first_row_that_could_be_wavelengths_needs_the_option():
    pd.DataFrame(normal(8, 9), columns=np.arange(9) + 400.5).to_csv("a.csv", index=False)
    assert_refused("a.csv", "'400.5'", "header_row")
    assert_views(read_dataset("a.csv", header_row=1), normal(8, 9))
    assert read_dataset("a.csv", header_row=0).n_samples == 9


def test_a_first_column_of_whole_numbers_is_an_id_by_its_name_or_by_the_option():
    frame = pd.DataFrame(normal(8, 2), np.arange(8) * 3 + 10**9, ["a", "b"])
    frame.to_csv("named.csv", index_label="Patient ID")
    assert read_dataset("named.csv").sample_ids[1] == "1000000003"
    frame.to_csv("a.csv", index_label="eid")
    assert_refused("a.csv", "'eid'", "id_column=a=eid", "id_column=a=none")
    assert_views(read_dataset("a.csv", id_column="eid"), normal(8, 2))
    assert sizes(read_dataset("a.csv", id_column="none")) == [("a", 3, 8)]


def test_a_column_of_true_classes_is_never_a_feature():
    text("a.csv", "id,a,label,y\ns1,0.5,2,1\ns2,1.5,10,1\ns3,2.5,2,0\n")
    dataset = read_dataset("a.csv")
    assert (dataset.feature_names, dataset.class_names) == ([["a", "y"]], ["2", "10"])
    assert says(dataset.warnings, "'y'", "labels_from")
    chosen = read_dataset("a.csv", labels_from="y")
    assert (chosen.feature_names, chosen.labels.tolist()) == ([["a"]], [1, 1, 0])


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "old" else "visible"
        for row in rows:
            sheet.append(row)
    book.save("book.xlsx")
    return "book.xlsx"


def test_a_workbook_as_a_lab_keeps_it():
    day = datetime.datetime(2024, 3, 1)
    dataset = read_dataset(
        workbook(
            README=[["Our study"], ["Ask Ann for details"]],
            rna=[["RNA"], [], ["Sample", "a", day], [101, 1.5, "2.5"], [], [102, "#N/A", 4]],
            old=[["Sample", "a"], [101, 0]],
            blank=[],
            lipid=[["Sample", "fat"], ["102", 7], ["103", 8]],
            metadata=[["Sample", "age", "seen"], [103, 63.2, day], [101, None, None]],
        )
    )
    assert (dataset.view_names, dataset.sample_ids) == (["rna", "lipid"], ["101", "102", "103"])
    assert_views(dataset, [[1.5, 2.5], [np.nan, 4], [np.nan] * 2], [[np.nan], [7], [8]])
    assert dataset.feature_names[0] == ["a", "2024-03-01"]
    np.testing.assert_array_equal(dataset.annotations["age"], [np.nan, np.nan, 63.2])
    assert dataset.annotations["seen"] == [None, None, "2024-03-01"]
    assert says(dataset.notes, "hidden", "'old'")
    assert says(dataset.warnings, "'README'", "ignored")
    assert read_dataset("book.xlsx", views="lipid").view_names == ["lipid"]


def test_a_workbook_of_one_sheet_is_named_after_its_file():
    assert read_dataset(workbook(Sheet1=[["id", "a"], ["s1", 1]])).view_names == ["book"]


def test_a_true_number_in_a_sheet_is_never_read_as_thousands():
    rows = [["id", "a"], ["s1", 1.234], ["s2", "2,5"], ["s3", "0,5"]]
    assert_refused(workbook(rna=rows), "'1.234", "decimal")


@pytest.mark.parametrize("typed", ["1,280.85", "1.280,85", "1 280.85"])
def test_a_sheet_may_hold_typed_numbers_that_show_their_thousands(typed):
    rows = [["id", "a"], ["s1", typed], ["s2", typed.replace("280", "281")]]
    assert_views(read_dataset(workbook(rna=rows)), [[1280.85], [1281.85]])


def test_a_typed_number_that_could_be_decimal_is_refused_among_true_ones():
    assert_refused(workbook(rna=[["id", "a"], ["s1", 0.5], ["s2", 2.5], ["s3", "1,234"]]), "1,234")


def test_parquet_keeps_an_index_of_numbers_and_reads_every_numeric_type():
    columns = {"a": pd.array([1, None], "Int64"), "b": [True, False], "c": np.float16([1, 2])}
    pd.DataFrame(columns, pd.RangeIndex(5, 7)).to_parquet("a.parquet")
    dataset = read_dataset("a.parquet")
    assert_views(dataset, [[1, 1, 1], [np.nan, 0, 2]])
    assert dataset.sample_ids == ["5", "6"]
    pd.DataFrame({"a": [0.5, 1], "e": [[1, 2], [3, 4]]}).to_parquet("a.parquet")
    assert_refused("a.parquet", "'e'", "ignore=a=e")
    assert_views(read_dataset("a.parquet", ignore="e"), [[0.5], [1]])


LONG = (
    "sample,group,feature,view,value\n01,g1,a,rna,1\n02,g2,b,rna,2\n02,g2,a,rna,NA\n02,g2,a,met,3\n"
)


def test_a_long_table_gives_a_view_for_each_name():
    dataset = read_dataset(text("long.csv", LONG))
    assert_views(dataset, [[1, np.nan], [np.nan, 2]], [[np.nan], [3]])
    assert (dataset.view_names, dataset.sample_ids) == (["rna", "met"], ["01", "02"])
    assert dataset.annotations == {"group": ["g1", "g2"]}


def test_a_long_table_with_two_values_for_a_cell_needs_the_option():
    assert_refused(text("long.csv", LONG + "02,g2,a,met,5\n"), "'met'", "'02'", "repeated_ids")
    assert read_dataset("long.csv", repeated_ids="mean").observed[1].tolist() == [[4]]
    assert read_dataset("long.csv", repeated_ids="first").observed[1].tolist() == [[3]]
    assert_refused(text("long.csv", LONG + "03,g2,a,met,high\n"), "'high'", "text")


def test_a_long_table_may_use_the_words_of_melt():
    content = LONG.replace("feature", "variable").replace("view", "Assay")
    assert sizes(read_dataset(text("long.csv", content))) == [("rna", 2, 2), ("met", 1, 1)]


def test_two_spellings_in_a_long_table_are_named():
    assert_refused(text("long.csv", LONG + "01,g1,b,RNA,4\n"), "'rna', 'RNA'")
    assert says(read_dataset(text("long.csv", LONG + "01,g1,B,rna,4\n")).warnings, "'b', 'B'")


def test_the_format_shows_in_the_content_whatever_the_name():
    pd.DataFrame({"a": [0.5]}).to_parquet("upload")
    assert_views(read_dataset("upload"), [[0.5]])
    assert read_dataset(Path(text("rna.v2.CSV", CLEAN))).view_names == ["rna.v2"]


@pytest.mark.parametrize("gap", ["", "NA", "."])
def test_a_column_of_gaps_may_stand_among_decimal_commas(gap):
    dataset = read_dataset(text("rna.csv", f"a;b\n{gap};0,5\n{gap};1.200,5\n"))
    assert_views(dataset, [[np.nan, 0.5], [np.nan, 1200.5]])


def test_odd_numbers_are_named_as_cells_and_not_as_a_column_to_ignore():
    content = "id,a,b\ns1,(0.5),1\ns2,(1.5),2\ns3,0.5,3\n"
    assert_refused(text("rna.csv", content), "'s1'", "'(0.5)'", "not a number")


def test_a_long_table_that_lacks_a_column_is_told_what_it_needs():
    content = LONG.replace("sample", "who")
    assert_refused(text("long.csv", content), "sample, feature, view and value", id_column="none")


def test_a_long_table_whose_views_go_by_another_word_gets_a_warning():
    content = "sample,feature,layer,value\ns1,a,rna,1\ns1,b,met,2\ns2,a,rna,3\ns2,b,met,4\n"
    assert says(read_dataset(text("long.csv", content)).warnings, "'layer'", "rename")
    assert read_dataset(text("long.csv", content.replace("met", "rna"))).warnings == ()


def test_a_first_row_of_scores_that_counts_up_is_a_sample_with_a_warning():
    dataset = read_dataset(text("scores.csv", "1,2,3,4\n4,4,1,5\n2,3,3,1\n"))
    assert (dataset.n_samples, dataset.feature_names) == (3, None)
    assert says(dataset.warnings, "header_row=scores=1")


def test_a_second_level_of_a_parquet_index_describes_the_samples():
    index = pd.MultiIndex.from_arrays([["s1", "s2"], [2, 1]], names=["id", "round"])
    pd.DataFrame({"a": [0.5, 1.5]}, index).to_parquet("a.parquet")
    dataset = read_dataset("a.parquet")
    assert (dataset.feature_names, dataset.annotations["round"].tolist()) == ([["a"]], [2, 1])


def test_unnamed_ids_in_the_last_column_do_not_shift_the_header():
    dataset = read_dataset(text("a.csv", "p,q,\n1,2,s1\n3,4,s2\n"))
    assert (dataset.feature_names, dataset.sample_ids) == ([["p", "q"]], ["s1", "s2"])
