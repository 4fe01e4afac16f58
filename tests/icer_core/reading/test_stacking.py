"""Files with the same features as one view."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from icer_core import read_dataset
from tests.icer_core.reading.support import (
    as_new,
    assert_refused,
    assert_views,
    layout_of,
    normal,
    npz,
    says,
    sizes,
    text,
)

GENES, PROTEINS = [f"G{j}a" for j in range(14)], ["CD3", "CD4", "CD8"]
FOUR = ["rna_1.csv", "rna_2.csv", "adt_1.csv", "adt_2.csv"]


def table(name, cells, features=GENES):
    frame = pd.DataFrame(
        normal(len(cells), len(features)) + ord(name[-5]), [f"c{i}" for i in cells], features
    )
    frame.to_csv(name, index_label="cell")
    return frame


def two_runs(second):
    tables = [table("rna_1.csv", range(20)), table("rna_2.csv", second, GENES[::-1])]
    return [
        *tables,
        table("adt_1.csv", range(2, 21), PROTEINS),
        table("adt_2.csv", second, PROTEINS),
    ]


def test_each_assay_is_one_view_and_its_files_are_an_annotation_but_no_batch():
    first, second, *adt = two_runs(range(30, 45))
    dataset = read_dataset(*FOUR)
    assert (dataset.view_names, dataset.batch_from, dataset.warnings) == (["rna", "adt"], [], ())
    assert says(dataset.notes, "set batch_from=file")
    ids = dataset.sample_ids
    assert_views(dataset, pd.concat([first, second]).reindex(ids), pd.concat(adt).reindex(ids))
    assert dataset.annotations["file"] == ["rna_1"] * 20 + ["rna_2"] * 15 + ["rna_1"]


def test_files_that_share_samples_stay_apart_as_do_those_matched_exactly():
    table("a.csv", range(20)), table("b.csv", range(5, 25)), table("c.csv", range(30, 50))
    assert read_dataset("a.csv", "b.csv").view_names == ["a", "b"]
    dataset = read_dataset("a.csv", "c.csv", match_ids="exact")
    assert (sizes(dataset), dataset.batch_from) == ([("a", 14, 20), ("c", 14, 20)], [])


def test_a_few_ids_in_common_need_the_option():
    two_runs(range(19, 40))
    apart = read_dataset(*FOUR)
    assert len(apart.view_names) == 4
    assert says(apart.warnings, "'rna_1' and 'rna_2'", "stack=yes", "stack=no")
    assert len(read_dataset(*FOUR, stack="no").view_names) == 4
    dataset = read_dataset(*FOUR, stack="yes")
    assert (dataset.n_samples, sizes(dataset)) == (42, [("rna", 14, 41), ("adt", 3, 40)])
    assert {"c19_rna_1", "c19_rna_2", "c20_rna_1", "c20_rna_2", "c0"} <= set(dataset.sample_ids)


def test_runs_with_the_very_same_ids_pair_up_by_their_names():
    table("rna_1.csv", range(9)), table("rna_2.csv", range(9))
    adt = [table(name, range(9), PROTEINS) for name in FOUR[2:]]
    text("meta_2.csv", "cell,donor\n" + "".join(f"c{i},Ann\n" for i in range(9)))
    dataset = read_dataset(*FOUR[:2], *FOUR[:1:-1], annotations="meta_2.csv", stack="yes")
    np.testing.assert_array_equal(dataset.observed[1], pd.concat(adt))
    assert dataset.annotations["donor"] == [None] * 9 + ["Ann"] * 9


def test_two_assays_of_the_same_genes_are_two_stacks():
    for name, start in (("rna_1", 0), ("rna_2", 20), ("cnv_1", 0), ("cnv_2", 20)):
        table(f"{name}.csv", range(start, start + 15))
    dataset = read_dataset(*FOUR[:2], "cnv_1.csv", "cnv_2.csv")
    assert sizes(dataset) == [("rna", 14, 30), ("cnv", 14, 30)]


def test_files_with_mostly_the_same_features_stack_on_request():
    table("rna_1.csv", range(20)), table("rna_2.csv", range(20, 40), GENES[2:])
    assert_refused(FOUR[:2], "do not overlap", "stack=yes")
    dataset = read_dataset(*FOUR[:2], stack="yes")
    assert dataset.feature_names == [GENES[2:]]
    assert says(dataset.warnings, "2 features", "left out")


@pytest.mark.parametrize(
    ("files", "batch"),
    [(["adt_2.csv"], "rna_2"), (["new.csv"], "new"), (["new.csv", "its adt.csv"], "new")],
)
def test_a_new_file_is_a_batch_named_as_in_the_fit(files, batch):
    two_runs(range(30, 45))
    table("new.csv", range(60, 63)), table("its adt.csv", range(60, 63), PROTEINS)
    new = as_new(layout_of(replace(read_dataset(*FOUR), batch_from=["file"])), *files)
    assert set(new.annotations["file"]) == {batch}


def test_new_files_are_batches_for_a_model_without_any_only_if_named():
    two_runs(range(30, 45))
    fitted = layout_of(read_dataset(*FOUR))
    assert as_new(fitted, *FOUR).batch_from == []
    assert as_new(fitted, *FOUR, batch_from="file").batch_from == ["file"]


def test_the_note_names_the_annotation_of_the_files_where_file_is_taken():
    two_runs(range(30, 45))
    text("meta.csv", "cell,file\nc0,a.bam\nc30,a.bam\n")
    dataset = read_dataset(*FOUR, annotations="meta.csv")
    assert dataset.read_with["stacked_as"] == "file_"
    assert says(dataset.notes, "set batch_from=file_ ")


def test_the_files_of_the_fit_read_again_with_no_option():
    two_runs(range(19, 40))
    dataset = read_dataset(*FOUR, stack="yes")
    again = as_new(layout_of(dataset), *FOUR)
    assert (again.sample_ids, again.annotations) == (dataset.sample_ids, dataset.annotations)


def test_a_model_of_separate_views_gets_them_separately():
    table("a.csv", range(20)), table("c.csv", range(30, 50))
    fitted = layout_of(read_dataset("a.csv", "c.csv", match_ids="exact"), released=True)
    assert sizes(as_new(fitted, "a.csv", "c.csv")) == [("a", 14, 20), ("c", 14, 20)]


def test_the_batches_of_new_samples_may_be_a_column():
    table("rna.csv", range(3))
    text("about.csv", "cell,site\nc2,u\nc1,v\nc0,v\n")
    fitted = layout_of(read_dataset("rna.csv"))
    new = as_new(fitted, "rna.csv", annotations="about.csv", batch_from="site")
    assert new.annotations[new.batch_from[0]] == ["v", "v", "u"]
    with pytest.raises(ValueError, match=r"batch_from names 'lab'.*'site'"):
        as_new(fitted, "rna.csv", annotations="about.csv", batch_from="lab")


def test_array_files_with_their_own_ids_and_masks_stack_by_variable():
    for name, ids in (("run1.npz", [*"abc"]), ("run2.npz", [*"def"])):
        npz(
            name,
            view_0=normal(3, 4),
            view_1=normal(3, 5),
            sample_ids=ids,
            mask=[[1, 1], [1, 0], [0, 1]],
        )
    dataset = read_dataset("run1.npz", "run2.npz")
    assert sizes(dataset) == [("view_0", 4, 4), ("view_1", 5, 4)]
    batches = dict(zip(dataset.sample_ids, dataset.annotations["file"], strict=True))
    assert batches == dict.fromkeys("abc", "run1") | dict.fromkeys("def", "run2")
