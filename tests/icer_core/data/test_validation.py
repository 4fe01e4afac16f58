import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from icer_core import InputError
from icer_core.data.validation import build_dataset

X = np.arange(1.0, 13).reshape(4, 3)


def changed(row, value):
    matrix = X.copy()
    matrix[row] = value
    return matrix


def frame(index, *values):
    return pd.DataFrame({"p": values}, list(index))


@pytest.mark.parametrize(
    "form",
    [np.asarray, sparse.csr_array, sparse.coo_matrix, np.ma.masked_invalid, np.asfortranarray],
)
def test_a_nan_row_is_a_missing_view_and_a_zero_row_is_data(form):
    dataset = build_dataset([form(changed(1, np.nan)), form(changed(2, 0))])
    assert dataset.mask.T.tolist() == [[True, False, True, True], [True] * 4]
    rows = dataset.observed[0]
    assert rows.dtype == np.float32
    np.testing.assert_array_equal(rows.toarray() if sparse.issparse(rows) else rows, X[[0, 2, 3]])
    assert (dataset.view_names, dataset.warnings) == (["view_0", "view_1"], ())


def test_one_late_value_keeps_a_wide_row():
    matrix = np.full((3, 5000), np.nan)
    matrix[1, -1] = matrix[2, 16] = 0
    assert build_dataset([matrix]).mask[:, 0].tolist() == [False, True, True]


def test_empty_cells_and_samples_without_a_view_are_counted():
    cells, samples = build_dataset({"rna": changed((0, 1), np.nan)}, [[1], [1], [0], [1]]).warnings
    assert "'rna' has 1 empty cells" in cells
    assert "1 of 4 samples have no view" in samples


FAULTS = {
    "Pass a list or a dict": (X,),
    "Found 0 views": ([],),
    "Found 33 views": ([X] * 33,),
    "has 3 rows": ([X, X[1:]],),
    r"has shape \(3,\)": ([X[0]],),
    "type complex": ([X * 1j],),
    "not a table of numbers": ([[[1], [1, 2]]],),
    "column 0 of row 2": ([changed(2, 1e39)],),
    "mask has shape": ([X], np.ones((4, 2))),
    "other than 0 and 1": ([X], np.full((4, 1), 2)),
    "marks row 1": ([changed(1, np.nan)], np.ones((4, 1))),
    "'a' 2 times": ([X], None, list("abca")),
    "NUL": ([X], None, ["a\0b", *"bcd"]),
    "not valid text": ([X], None, [b"\xff", b"b", b"c", b"d"]),
    "no ID for row 1": ([X], None, ["a", None, "c", "d"]),
    "there are 4 samples": ([X], None, None, [0, 1]),
    "repeats 'a'": ([frame("aa", 1, 2)],),
    "share no sample": ([frame("ab", 1, 2), frame("cd", 1, 2)],),
    "differ only in case": ([frame("ab", 1, 2), frame("aB", 1, 2)],),
    "cannot be matched": ([frame("ab", 1, 2), frame("ba", 1, 2)], np.ones((2, 2))),
    "indexed by sample ID": ([pd.DataFrame(X), pd.DataFrame(X[1:])],),
    "the column 'p'": ([frame("ab", "007", "008")],),
}


@pytest.mark.parametrize("phrase", FAULTS)
def test_a_fault_is_named(phrase):
    with pytest.raises(InputError, match=phrase):
        build_dataset(*FAULTS[phrase])


def test_labels_become_classes_that_keep_their_names():
    numbers = build_dataset([X], labels=[10, 2, np.nan, 2])
    assert (numbers.labels.tolist(), numbers.class_names) == ([1, 0, -1, 0], ["2", "10"])
    words = build_dataset([X], labels=["b", None, "a", "b"])
    assert (words.labels.tolist(), words.class_names) == ([1, -1, 0, 1], ["a", "b"])


def test_frames_align_on_their_index_and_keep_their_names():
    views = {"rna": frame("abc", 1, 2, 3), "atac": frame("db", 40, 20)}
    dataset = build_dataset(views, labels=pd.Series([7, 8, 9], list("dza")))
    assert (dataset.sample_ids, dataset.feature_names) == (list("abcd"), [["p"], ["p"]])
    assert dataset.mask[:, 1].tolist() == [False, True, False, True]
    assert dataset.observed[1].tolist() == [[20], [40]]
    assert dataset.labels.tolist() == [1, -1, -1, 0]


def test_a_mask_that_is_a_frame_aligns_on_both_axes():
    mask = pd.DataFrame({"atac": [0, 1], "rna": [1, 1]}, list("ba"))
    dataset = build_dataset({"rna": frame("ab", 1, 2), "atac": frame("ba", 20, 10)}, mask)
    assert dataset.mask.tolist() == [[True, True], [True, False]]
    assert dataset.observed[1].tolist() == [[10]]


def test_arrays_follow_frames_that_have_one_index():
    dataset = build_dataset([frame("dcba", 1, 2, 3, 4), X], [[1, 1], [1, 0], [0, 1], [1, 1]])
    assert (dataset.sample_ids, dataset.feature_names) == (list("dcba"), [["p"], None])
    assert dataset.observed[0].tolist() == [[1], [2], [4]]


def test_a_default_index_names_nothing_unless_another_frame_is_a_subset():
    whole = pd.DataFrame(X)
    assert (build_dataset([whole]).sample_ids, build_dataset([whole]).feature_names) == (None, None)
    dataset = build_dataset([whole, whole.iloc[[3, 1]]])
    np.testing.assert_array_equal(dataset.observed[1], X[[1, 3]])


def test_nullable_and_boolean_columns_are_numbers():
    columns = {
        "a": pd.array([1, None], "Int64"),
        "b": [True, False],
        "c": np.array([None, 2], object),
    }
    observed = build_dataset([pd.DataFrame(columns)]).observed[0]
    np.testing.assert_array_equal(observed, [[1, 1, np.nan], [np.nan, 0, 2]])


def test_a_large_view_needs_little_memory_beyond_its_observed_rows():
    view = np.ones((200_000, 50))
    view[::4] = np.nan
    tracemalloc.start()
    observed = build_dataset([view]).observed[0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.2 * observed.nbytes


def test_frames_that_share_few_samples_get_a_warning():
    views = {"a": frame(range(1, 21), *range(20)), "b": frame(range(20, 25), *range(5))}
    [warning] = build_dataset(views).warnings
    assert "Only 1 of the 20 samples of view 'a'" in warning


@pytest.mark.parametrize("columns", [["sample_id", "p", "q"], ["p", "q", "ID"]])
def test_ids_that_are_a_column_and_not_the_index_are_refused(columns):
    with pytest.raises(InputError, match="set_index"):
        build_dataset([pd.DataFrame(X, columns=columns)])
    assert build_dataset([pd.DataFrame(X / 7, columns=columns)]).n_samples == 4


@pytest.mark.parametrize(
    ("patterns", "is_linked"),
    [
        ([[1, 1, 0], [0, 1, 1]], True),
        ([[1, 1, 0], [1, 0, 0]], True),
        ([[1, 1, 0], [0, 0, 1]], False),
        ([[0, 1, 0], [0, 0, 1]], False),
    ],
)
def test_views_that_no_sample_links_get_a_warning(patterns, is_linked):
    dataset = build_dataset([np.ones((4, 2))] * 3, patterns * 2)
    assert any("share no sample" in warning for warning in dataset.warnings) != is_linked


@pytest.mark.parametrize(("density", "n_zeroed", "warns"), [(0.03, 0, False), (0.3, 30, True)])
def test_rows_of_zeros_get_a_warning_unless_others_are_nearly_empty_too(density, n_zeroed, warns):
    mutations = (np.random.default_rng(0).random((200, 60)) < density) * 1.0
    mutations[:n_zeroed] = 0
    assert any("all-zero" in text for text in build_dataset([mutations]).warnings) == warns
