"""npz, npy and MATLAB files: which arrays are views, and which way they lie."""

import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

from icer_core import read_dataset
from tests.icer_core.reading.support import (
    assert_refused,
    assert_views,
    cell,
    normal,
    npz,
    save_to_mat,
    says,
    sizes,
)

A, B = normal(20, 3), normal(20, 5)
Y = np.arange(20) % 3
MASK = np.column_stack([np.arange(20) >= 4, np.arange(20) < 14])
BLANKED = [np.where(MASK[:, [v]], x, np.nan) for v, x in enumerate((A, B))]
ZEROED = [np.nan_to_num(x) for x in BLANKED]


def mat(name="data.mat", **variables):
    io.savemat(name, variables)
    return name


def test_numbered_views_go_in_numeric_order_and_others_in_file_order():
    dataset = read_dataset(npz(view_10=A, rna=B, view_9=B, atac=A))
    assert dataset.view_names == ["view_9", "rna", "view_10", "atac"]
    assert_views(dataset, B, B, A, A)


def test_unnamed_integer_and_boolean_arrays_are_views():
    np.savez("data.npz", (A * 9).astype(np.int8), B > -1, Y)
    dataset = read_dataset("data.npz")
    assert_views(dataset, (A * 9).astype(np.int8), B > -1)
    assert says(dataset.warnings, "'arr_2'", "labels_from")
    assert read_dataset("data.npz", labels_from="arr_2").labels.tolist() == Y.tolist()


def test_y_is_labels_only_if_it_looks_like_classes():
    assert_views(read_dataset(npz(X=A, Y=B)), A, B)
    for classes in (Y, Y[:, None], np.eye(3)[Y], np.eye(3)[Y].T):
        dataset = read_dataset(npz(X=B, Y=classes))
        assert (dataset.view_names, dataset.labels.tolist()) == (["X"], Y.tolist())


def test_labels_that_disagree_need_the_option():
    assert_refused(npz(X=A, y=Y, gt=Y[::-1]), "'y', 'gt'", "labels_from")
    assert read_dataset("data.npz", labels_from="gt").labels.tolist() == Y[::-1].tolist()
    assert read_dataset("data.npz", labels_from="none").labels is None


def test_a_file_with_one_view_names_it_when_there_are_several():
    dataset = read_dataset(mat("rna.mat", X=A, y=Y), mat("atac.mat", X=B, y=Y))
    assert (dataset.view_names, dataset.labels.tolist()) == (["rna", "atac"], Y.tolist())


def test_arrays_whose_ids_differ_are_not_matched_by_position():
    ids = np.array([f"s{i}" for i in range(20)])
    assert_views(
        read_dataset(npz("a.npz", X=A, ids=ids), npz("b.npz", X=B, ids=ids[::-1])), A, B[::-1]
    )
    assert_refused(npz(rna=A, atac=B, rna_ids=ids, atac_ids=ids[::-1]), "differ")


def test_a_square_matrix_follows_its_symmetry_or_the_other_views():
    square = normal(20, 20)
    assert_views(read_dataset(npz(K=square + square.T)), square + square.T)
    assert_views(read_dataset(npz(K=square, X=A)), square, A)
    assert_views(read_dataset(npz(K=square, X=A.T)), square.T, A)
    assert_views(read_dataset(npz(view_0=square)), square)
    assert_refused(npz(K=square, X=A, Z=B.T), "'K' is square", "samples_in")
    assert_refused(npz(K=square, y=Y), "'K' is square", "samples_in")
    assert_views(read_dataset("data.npz", samples_in="columns"), square.T)


def test_views_of_one_shape_are_settled_by_labels_or_gaps_or_the_option():
    assert_views(read_dataset(mat(X=cell(A.T, A.T), y=Y)), A, A)
    assert_views(read_dataset(mat(X=cell(BLANKED[0].T, A.T))), BLANKED[0], A)
    assert_refused(mat(X=cell(A.T, A.T)), "3 samples", "20 samples", "samples_in")
    assert_views(read_dataset("data.mat", samples_in="columns"), A, A)
    assert says(read_dataset(npz(X=A.T)).warnings, "samples_in=columns")


def test_views_of_unequal_length_are_not_rescued_by_transposing():
    assert_refused(npz(view_0=A, view_1=A[1:]), "'view_1' has 19 rows")
    assert_refused(npz(rna=A, atac=A[1:], y=Y), "'atac' has 19 rows")
    assert says(read_dataset(npz(rna=A, atac=A[1:])).warnings, "samples_in=rows")


@pytest.mark.parametrize("name", ["mask", "ind", "Sn", "train_mask"])
@pytest.mark.parametrize("mask", [MASK, MASK.T.astype(float)])
def test_a_mask_may_lie_either_way(name, mask):
    assert_views(read_dataset(npz(a=A, b=B, **{name: mask})), *BLANKED)


@pytest.mark.parametrize("filler", [0, np.nan, np.inf, 1e300])
def test_values_in_masked_rows_affect_nothing(filler):
    a, b = (np.where(MASK[:, [v]], x.astype(float), filler) for v, x in enumerate((A, B)))
    dataset = read_dataset(npz(a=a, b=b, mask=MASK))
    assert dataset.inspection() == read_dataset(npz(a=A, b=B, mask=MASK)).inspection()
    assert_views(dataset, *BLANKED)


@pytest.mark.parametrize("views", [BLANKED, ZEROED, (A, B)])
def test_a_mask_whose_1_seems_to_mean_missing_needs_the_option(views):
    assert_refused(npz(a=views[0], b=views[1], mask=~MASK), "1 seems to mean missing", "mask_means")
    assert_views(read_dataset("data.npz", mask_means="missing"), *BLANKED)


def test_the_option_can_also_confirm_such_a_mask():
    assert read_dataset(npz(a=A, b=B, mask=~MASK), mask_means="observed").mask.sum() == 10


def test_a_binary_matrix_of_a_masks_shape_is_never_guessed_at():
    assert_refused(npz(a=A, b=B, W=MASK), "'W' looks like a mask", "mask_from=W")
    assert_views(read_dataset("data.npz", mask_from="W"), *BLANKED)
    assert_views(read_dataset("data.npz", ignore="W"), A, B)
    assert_views(read_dataset("data.npz", views="a,b,W"), A, B, MASK)
    assert_views(read_dataset(npz(a=ZEROED[0], b=ZEROED[1], W=MASK)), *BLANKED)


@pytest.mark.parametrize("name", ["Status", "ind"])
def test_nan_rows_win_over_what_only_looks_like_a_mask(name):
    dataset = read_dataset(mat(data=cell(*BLANKED), **{name: MASK[::-1]}))
    assert_views(dataset, *BLANKED)
    assert says(dataset.warnings, repr(name), "ignored")


def test_the_first_of_several_masks_is_used_with_a_warning():
    files = mat(X=cell(A.T, B.T)), mat("folds.mat", folds=cell(MASK, MASK[::-1]))
    dataset = read_dataset(*files)
    assert_views(dataset, *BLANKED)
    assert says(dataset.warnings, "2 masks", "first", "mask_from")
    assert (read_dataset(*files, mask_from="folds_2").mask == MASK[::-1]).all()
    assert_refused("folds.mat", "no views", "only masks")
    assert_views(read_dataset(mat(X=cell(A, B), folds=np.dstack([MASK, ~MASK, MASK]))), *BLANKED)


def test_a_mask_may_be_a_vector_per_view():
    assert_views(read_dataset(mat(X=cell(A, B), mask=cell(*MASK.T))), *BLANKED)
    assert_views(read_dataset(npz(a=A, b=B, mask_a=MASK[:, 0], mask_b=MASK[:, 1])), *BLANKED)


def test_the_mask_follows_the_views_that_are_kept():
    npz(a=A, b=B, mask=MASK)
    assert_views(read_dataset("data.npz", ignore="a"), BLANKED[1])
    assert_views(read_dataset("data.npz", views="b,a"), *BLANKED)
    assert_refused(npz(a=A, b=B, mask=np.ones((3, 20))), "mask has shape (3, 20)")


def test_many_zero_rows_without_a_mask_get_a_warning():
    dataset = read_dataset(mat(a=sparse.csc_array(ZEROED[0]), b=B))
    assert sizes(dataset)[0] == ("a", 3, 20)
    assert says(dataset.warnings, "'a' has 4 all-zero rows")


def test_a_cell_array_holds_the_views_and_the_rest_is_named():
    dataset = read_dataset(
        mat(X=cell(A, B), truelabel=cell(Y, Y), splits=normal(7, 9), Z=A, note="hi")
    )
    assert (dataset.view_names, dataset.labels.tolist()) == (["X_1", "X_2"], Y.tolist())
    assert says(dataset.notes, "'splits'", "ignored")
    assert says(dataset.warnings, "'Z'", "ignored")


def test_two_cell_arrays_need_the_option():
    assert_refused(mat(train=cell(A, B), test=cell(B, A)), "'test', 'train'", "views")
    assert_views(read_dataset("data.mat", views="test"), B, A)


def test_the_fields_of_a_struct_are_variables():
    ids = [f"s{i}" for i in range(20)]
    dataset = read_dataset(mat(study={"rna": A, "atac": B, "gnd": Y, "ids": cell(*ids)}))
    assert (dataset.view_names, dataset.sample_ids) == (["rna", "atac"], ids)
    assert dataset.labels.tolist() == Y.tolist()


@pytest.mark.parametrize("version", ["v7", "v7.3"])
def test_matlabs_strings_categories_and_tables_are_read(version):
    ids, classes = [f"{i:03d}" for i in range(20)], np.array(["u", "v", "w"])[Y]
    variables = {
        "X": A,
        "ids": np.array(ids, np.dtypes.StringDType()),
        "Y": pd.Categorical(classes),
    }
    save_to_mat("data.mat", variables, version=version)
    dataset = read_dataset("data.mat")
    assert (dataset.sample_ids, dataset.class_names) == (ids, ["u", "v", "w"])
    frame = pd.DataFrame(A, ids, list("pqr"))
    save_to_mat("data.mat", {"a": frame, "b": frame[:4:-1].add_suffix("2")}, version=version)
    assert_views(read_dataset("data.mat"), A, np.where(np.arange(20)[:, None] > 4, A, np.nan))


def test_matlab_4_is_read():
    io.savemat("data.mat", {"a": A, "b": B}, format="4")
    assert_views(read_dataset("data.mat"), A, B)


def test_lists_of_names_reach_the_views_that_they_fit():
    dataset = read_dataset(npz(a=A, b=B, c=A, c_features=list("xyz"), genes=list("pqrst")))
    assert dataset.feature_names == [None, list("pqrst"), list("xyz")]
    assert read_dataset(npz(a=A, c=A, genes=list("xyz"))).feature_names is None


def test_one_hot_classes_and_lists_of_observed_samples_get_a_warning():
    assert says(read_dataset(npz(a=A, b=np.eye(3)[Y])).warnings, "labels_from=b")
    lists = cell(*map(np.flatnonzero, MASK.T))
    assert says(read_dataset(mat(X=cell(A, B), index=lists)).warnings, "'index'", "mask")


def test_a_code_for_missing_in_masked_rows_affects_nothing():
    dataset = read_dataset(npz(a=np.where(MASK[:, [0]], A, -999), b=B, mask=MASK))
    assert (dataset.warnings, dataset.observed[0].min() > -999) == ((), True)


def test_a_data_set_outlives_a_change_to_its_file():
    np.save("a.npy", A)
    dataset = read_dataset("a.npy")
    np.save("a.npy", -A)
    assert_views(dataset, A)


def test_views_stacked_in_one_array_are_named_as_the_cause():
    assert_refused(npz(X=normal(3, 20, 4)), "'X'", "more than two axes")
