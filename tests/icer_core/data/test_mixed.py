"""Views of numbers and categories, and new samples of them."""

import numpy as np
import pandas as pd
import pytest

from icer_core import InputError, read_dataset
from icer_core.data.matching import match_views
from icer_core.inputs import as_dataset
from tests.icer_core.reading.support import layout_of, says

NAN = np.nan
CLINIC = pd.DataFrame(
    {
        "age": [61, 47.5, None, 70],
        "sex": ["F", "M", "F", None],
        "stage": ["1", "2", "3a", "2"],
        "smoker": [True, False, True, True],
    },
    pd.Index(["p1", "p2", "p3", "p4"], name="id"),
)
FEATURES = ["age", "sex=F", "sex=M", "stage=1", "stage=2", "stage=3a", "smoker"]
VALUES = [
    [61, 1, 0, 1, 0, 0, 1],
    [47.5, 0, 1, 0, 1, 0, 0],
    [NAN, 1, 0, 0, 0, 1, 1],
    [70, NAN, NAN, 0, 1, 0, 1],
]


def mixed(frame, mask=None):
    return as_dataset({"clinic": frame}, mask, view_kinds="clinic=mixed")


def column(values):
    return mixed(pd.DataFrame({"x": 0.5, "c": values}))


@pytest.mark.parametrize("form", ["frame", "csv", "semicolons", "parquet", "xlsx", "transposed"])
def test_each_level_is_a_feature_and_a_gap_is_in_all_of_them(form, tmp_path):
    path, options = tmp_path / "clinic", {}
    writers = {
        "csv": CLINIC.to_csv,
        "semicolons": lambda path: CLINIC.to_csv(path, sep=";", decimal=",", na_rep="NA"),
        "parquet": CLINIC.to_parquet,
        "xlsx": lambda path: CLINIC.to_excel(path, engine="openpyxl"),
        "transposed": lambda path: CLINIC.T.to_csv(path, index_label="id"),
    }
    if form == "frame":
        dataset = mixed(CLINIC)
    else:
        writers[form](path)
        options = {"samples_in": "columns"} if form == "transposed" else {}
        dataset = read_dataset(path, view_kinds="clinic=mixed", **options)
    assert (dataset.feature_names, dataset.sample_ids) == ([FEATURES], list(CLINIC.index))
    assert dataset.levels == {"clinic": {"sex": ["F", "M"], "stage": ["1", "2", "3a"]}}
    np.testing.assert_array_equal(dataset.observed[0], VALUES)
    assert says(dataset.warnings, "2 empty cells")


def test_without_the_kind_the_error_suggests_it():
    with pytest.raises(InputError, match="view_kinds=clinic=mixed"):
        as_dataset({"clinic": CLINIC}, None)


def test_a_masked_row_adds_no_level_and_changes_no_type():
    spoilt = CLINIC.astype(object)
    spoilt.loc["p9"] = ["old", "X", "9", "maybe"]
    dataset = mixed(spoilt, [[1]] * 4 + [[0]])
    assert dataset.feature_names == [FEATURES]
    np.testing.assert_array_equal(dataset.observed[0], VALUES)


def test_declared_categories_of_numbers_are_levels():
    assert column(pd.Categorical([2, 1, None, 2])).levels == {"clinic": {"c": ["1", "2"]}}


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        (pd.date_range("2020", periods=3), "dates"),
        (["01/02/2020", "01/02/2020", "3/4/21"], "dates"),
        ([f"seen by doctor {i}" for i in range(9)], "9 distinct texts"),
    ],
)
def test_dates_and_free_text_are_set_aside_as_annotations(values, reason):
    dataset = column(values)
    assert (dataset.feature_names, list(dataset.annotations)) == ([["x"]], ["c"])
    assert says(dataset.warnings, "'c'", reason, "left out")
    assert [item["name"] for item in dataset.set_aside] == ["c"]


def test_bounds_and_unknowns_among_numbers_are_numbers_and_gaps():
    dataset = column(["<0.25", "1.5", "unknown", ">= 8"])
    np.testing.assert_array_equal(dataset.observed[0][:, 1], [0.25, 1.5, NAN, 8])
    assert says(dataset.warnings, "'<0.25'")
    assert column(["<50", ">=50", "<50"]).levels["clinic"] == {"c": ["<50", ">=50"]}


def test_a_word_among_measurements_is_refused():
    with pytest.raises(InputError, match=r"'c'.*'about 50'"):
        column([*range(40, 52), "about 50"])


def test_spellings_are_one_level_unless_declared():
    dataset = column(["Male", "male ", "Male", "ER+", "ER-"])
    assert dataset.levels["clinic"] == {"c": ["ER+", "ER-", "Male"]}
    assert says(dataset.warnings, "'Male', 'male'", "one level")
    assert column(pd.Categorical(["AA", "Aa", "aa"])).feature_names[0][1:] == [
        "c=AA",
        "c=Aa",
        "c=aa",
    ]


def test_a_column_of_ids_must_be_the_index():
    with pytest.raises(InputError, match="set_index"):
        mixed(CLINIC.reset_index())


@pytest.mark.parametrize("row", range(4))
@pytest.mark.parametrize("form", ["frame", "file", "file without IDs", "read on its own"])
def test_one_new_row_matches_by_column_and_level(row, form, tmp_path):
    fitted, new = layout_of(mixed(CLINIC)), CLINIC.iloc[[row], ::-1]
    new.to_csv(path := tmp_path / "next month.csv", index=form != "file without IDs")
    given = {"frame": new, "read on its own": mixed(new)}.get(form, path)
    matched = match_views(as_dataset(given, None, fitted), False, fitted)
    np.testing.assert_array_equal(matched.observed[0], [VALUES[row]])


@pytest.mark.parametrize("on_its_own", [False, True])
def test_an_unseen_level_is_a_gap_with_a_warning(on_its_own):
    fitted, new = layout_of(mixed(CLINIC)), CLINIC[:2].assign(sex=["f", "other"])
    matched = match_views(
        as_dataset(mixed(new) if on_its_own else new, None, fitted), False, fitted
    )
    np.testing.assert_array_equal(matched.observed[0][:, 1:3], [[1, 0], [NAN, NAN]])
    assert says(matched.warnings, "'sex'", "'other'", "not seen")


def test_a_lacking_column_is_named():
    fitted = layout_of(mixed(CLINIC))
    matched = match_views(as_dataset(CLINIC.drop(columns="sex"), None, fitted), False, fitted)
    assert says(matched.warnings, "lacks 1 of the model's features: 'sex'")
    assert matched.lacking["clinic"].tolist() == [1, 2]
    assert np.isnan(matched.observed[0][:, 1:3]).all()


def test_a_row_of_totals_is_no_sample(tmp_path):
    (path := tmp_path / "clinic.csv").write_text(CLINIC.to_csv() + "Total,178.5,,,\n")
    assert read_dataset(path, view_kinds="clinic=mixed").sample_ids == list(CLINIC.index)
