"""Several tables: how their rows are matched, and which of them are views."""

import numpy as np
import pandas as pd
import pytest

from icer_core import read_dataset
from tests.icer_core.reading.support import (
    assert_refused,
    assert_views,
    normal,
    npz,
    says,
    sizes,
    text,
)

NAN = np.nan
BOTH = ["a.csv", "b.csv"]


def table(name, rows, columns, corner=""):
    frame = pd.DataFrame(normal(len(rows), len(columns)), list(rows), list(columns))
    frame.to_csv(name, index_label=corner)
    return frame


def called(prefix, start, stop):
    return [f"{prefix}{i}x" for i in range(start, stop)]


@pytest.fixture
def two_tables():
    return text("a.csv", "id,p\ns1,1\ns2,2\ns3,3\n"), text("b.csv", "id,q\ns4,40\ns2,20\n")


def test_a_sample_that_a_table_lacks_has_that_view_missing(two_tables):
    dataset = read_dataset(*two_tables)
    assert dataset.sample_ids == ["s1", "s2", "s3", "s4"]
    assert_views(dataset, [[1], [2], [3], [NAN]], [[NAN], [20], [NAN], [40]])


@pytest.mark.parametrize(
    ("first", "second"),
    [("TCGA-A1", "TCGA.A1"), ("p1", "P1"), ("007", "7"), ("12", "X12"), ("12", "12.0")],
)
def test_ids_that_nearly_match_need_the_option(first, second):
    text("a.csv", f"id,p\ns1,1\n{first},2\n")
    text("b.csv", f"id,q\n{second},20\ns1,10\n")
    assert_refused(BOTH, repr(first), repr(second), "match_ids=loose", "match_ids=exact")
    loose = read_dataset(*BOTH, match_ids="loose")
    assert loose.sample_ids == ["s1", first]
    assert_views(loose, [[1], [2]], [[10], [20]])
    assert read_dataset(*BOTH, match_ids="exact").sample_ids == ["s1", first, second]


def test_ids_that_one_table_tells_apart_are_distinct():
    text("a.csv", "id,p\n007,1\n7,2\n8,3\n")
    text("b.csv", "id,q\n8,30\n")
    assert read_dataset(*BOTH).sample_ids == ["007", "7", "8"]


def test_accents_match_however_they_are_stored():
    text("a.csv", "id,p\nZo\u00eb,1\n")
    text("b.csv", "id,q\nZoe\u0308,2\n")
    assert read_dataset(*BOTH).mask.tolist() == [[True, True]]


@pytest.mark.parametrize("corner", ["", "id", "sample_id"])
@pytest.mark.parametrize("features", [["f0", "f1"], ["size", "age"]])
def test_ids_that_do_not_overlap_are_stacked_only_if_the_features_do(corner, features):
    table("a.csv", called("s", 0, 12), features, corner)
    table("b.csv", called("t", 0, 12), ["f2", "height"], corner)
    assert_refused(BOTH, "overlap", "samples_in")
    table("b.csv", called("t", 0, 12), features, corner)
    assert sizes(read_dataset(*BOTH)) == [("a+b", 2, 24)]
    assert_refused(BOTH, "overlap", "samples_in", stack="no")
    assert read_dataset(*BOTH, match_ids="position", samples_in="rows").mask.all()


def test_a_slight_overlap_gets_a_warning():
    table("a.csv", called("s", 0, 30), "pq")
    table("b.csv", called("s", 29, 60), "rs")
    assert says(read_dataset(*BOTH).warnings, "Only 1 of the 30")


def test_repeated_rows_can_be_averaged(two_tables):
    text("b.csv", "id,q,r\ns2,20,1\ns1,5,5\ns2,40,\n")
    assert_refused(BOTH, "'b'", "'s2'", "repeated_ids")
    assert read_dataset(*BOTH, repeated_ids="mean").observed[1].tolist() == [[5, 5], [30, 1]]


def test_samples_lie_on_the_axis_that_overlaps_more():
    a = table("a.csv", called("g", 0, 20), called("s", 0, 15))
    b = table("b.csv", called("g", 16, 40), called("s", 0, 15))
    dataset = read_dataset(*BOTH)
    assert_views(dataset, a.T, b.T)
    assert says(dataset.notes, "'a'", "transposed")


def test_one_table_may_lie_the_other_way():
    a = table("a.csv", called("s", 0, 15), "pq", "sample_id")
    b = table("b.csv", "xyz", called("s", 0, 15), "sample_id")
    assert_views(read_dataset(*BOTH), a, b.T)


def test_tables_that_share_both_axes_need_a_hint():
    def write(corner):
        return [table(name, called("s", 0, 12), called("g", 0, 30), corner) for name in BOTH]

    write("")
    assert_refused(BOTH, "12 row names", "30 column names", "samples_in")
    assert read_dataset(*BOTH, samples_in="rows").n_samples == 12
    assert read_dataset(*BOTH, samples_in="a=columns").n_samples == 30
    assert read_dataset(*BOTH, labels=text("y.csv", "id,y\ns1x,u\ns2x,v\n")).n_samples == 12
    write("patient")
    assert read_dataset(*BOTH).n_samples == 12
    write("gene_id")
    assert read_dataset(*BOTH).n_samples == 30


def test_tables_of_unequal_length_need_ids():
    text("a.csv", "p,q\n1.5,2\n3,4\n5,6\n")
    text("b.csv", "r,s\n1.5,2\n3,4\n")
    assert_refused(BOTH, "'b' has 2 rows", "no sample IDs", "id_column")


def test_the_row_numbers_of_r_are_not_ids_unless_a_table_skips_some():
    table("a.csv", [1, 2, 3], "pq")
    table("b.csv", [1, 2], "rs")
    assert_refused(BOTH, "no sample IDs", "match_ids=exact")
    assert read_dataset(*BOTH, match_ids="exact").mask[:, 1].tolist() == [True, True, False]
    table("b.csv", [3, 1], "rs")
    assert read_dataset(*BOTH).mask[:, 1].tolist() == [True, False, True]


def test_a_first_column_that_the_tables_share_holds_the_ids():
    text("a.csv", "eid,p\n11,1\n12,2\n")
    text("b.csv", "eid,q\n12,20\n11,10\n")
    assert_views(read_dataset(*BOTH), [[1], [2]], [[10], [20]])


def test_a_table_without_ids_is_not_joined_to_one_with_ids(two_tables):
    text("b.csv", "q,r\n1,2\n3,4\n5,6\n")
    assert_refused(BOTH, "'b' has none", "match_ids=b=position")
    assert read_dataset(*BOTH, match_ids="b=position").sample_ids == ["s1", "s2", "s3"]
    assert read_dataset(*BOTH, match_ids="position").sample_ids == ["s1", "s2", "s3"]


def test_without_ids_the_lengths_tell_what_an_empty_row_is():
    text("a.csv", "p,q\n1,2\n,\n3,4\n")
    text("b.csv", "r,s\n5,6\n7,8\n9,9\n")
    assert read_dataset(*BOTH).mask[:, 0].tolist() == [True, False, True]
    text("b.csv", "r,s\n5,6\n7,8\n")
    dataset = read_dataset(*BOTH)
    assert_views(dataset, [[1, 2], [3, 4]], [[5, 6], [7, 8]])
    assert says(dataset.warnings, "empty rows", "'a'")


LABELS = {
    "header": "id,subtype\ns4,Lum A\ns1,Basal\ns2,Lum A\ns9,Her2\n",
    "no header": "s4,Lum A\ns1,Basal\ns2,Lum A\n",
    "title": "Calls of May\n\nid;subtype\ns4;Lum A\ns1;Basal\ns2;Lum A\ns3;NA\n",
    "R's vector": '"x"\n"s4" "Lum A"\n"s1" "Basal"\n"s2" "Lum A"\n',
    "no-break space": "id,subtype\ns4,Lum\u00a0A\ns1,Basal\ns2,Lum A\n",
    "samples in columns": ",s4,s1,s2\nsubtype,Lum A,Basal,Lum A\n",
    "more columns": "id,site,label\ns4,n,Lum A\ns1,n,Basal\ns2,s,Lum A\n",
}


@pytest.mark.parametrize("form", LABELS)
def test_labels_are_matched_by_id(two_tables, form):
    dataset = read_dataset(*two_tables, labels=text("calls.csv", LABELS[form]))
    assert (dataset.labels.tolist(), dataset.class_names) == ([0, 1, -1, 1], ["Basal", "Lum A"])
    assert says(dataset.warnings, "1 of 4", "no label")


def test_numeric_labels_and_annotations_are_never_views(two_tables):
    text("k.csv", "id,k\ns1,1\ns2,2\ns3,1\ns4,2\n")
    text("clinic.csv", "id,age,site,plate\ns2,61.5,north,01\ns1,NA,None,02\n")
    dataset = read_dataset(*two_tables, "k.csv", labels="k.csv", annotations="clinic.csv")
    assert dataset.view_names == ["a", "b"]
    assert dataset.labels.tolist() == [0, 1, 0, 1]
    np.testing.assert_array_equal(dataset.annotations["age"], [NAN, 61.5, NAN, NAN])
    assert dataset.annotations["site"] == ["None", "north", None, None]
    assert dataset.annotations["plate"] == ["02", "01", None, None]
    assert_refused([*two_tables, "clinic.csv"], "'site'", "annotations")


def test_a_table_of_text_is_never_a_view(two_tables):
    text("batches.csv", "id,batch,site\ns1,b1,north\ns2,b2,south\n")
    dataset = read_dataset(*two_tables, "batches.csv")
    assert (dataset.view_names, list(dataset.annotations)) == (["a", "b"], ["batch", "site"])
    assert dataset.labels is None
    assert read_dataset(*two_tables, "batches.csv", labels_from="site").class_names == [
        "north",
        "south",
    ]
    assert_refused(two_tables, "'batch', 'site'", "labels_from", labels="batches.csv")
    assert_refused("batches.csv", "no views")


def test_labels_that_fit_no_sample_are_refused(two_tables):
    assert_refused(two_tables, "overlap", labels=text("y.csv", "id,y\nt1,u\nt2,v\n"))
    assert_refused(two_tables, "no sample IDs", labels=text("y.csv", "y\nu\nv\nu\nv\n"))


def test_labels_without_ids_follow_the_rows_with_a_warning(two_tables):
    dataset = read_dataset("a.csv", labels=text("y.txt", "Lum A\nBasal\nLum A\n"))
    assert dataset.labels.tolist() == [1, 0, 1]
    assert says(dataset.warnings, "no sample IDs", "order")


def test_a_file_of_labels_wins_over_those_beside_the_views():
    npz(view_0=normal(3, 2), labels=[0, 0, 1])
    np.save("other.npy", [5, 6, 6])
    assert read_dataset("data.npz", labels="other.npy").labels.tolist() == [0, 1, 1]


def test_a_table_named_mask_is_the_mask(two_tables):
    text("mask.csv", "id,b,a\ns4,1,0\ns3,0,1\ns2,1,0\ns1,0,1\n")
    assert sizes(read_dataset(*two_tables, "mask.csv")) == [("a", 1, 2), ("b", 1, 2)]


def test_labels_that_are_only_ids_or_are_spelt_two_ways_are_named(two_tables):
    assert_refused("a.csv", "no labels", labels=text("y.csv", "sample\ns1\ns2\ns3\n"))
    dataset = read_dataset("a.csv", labels=text("y.csv", "id,y\ns1,ER+\ns2,ER-\ns3,er+\n"))
    assert dataset.warnings == (
        "The labels 'ER+', 'er+' count as two classes. Spell one class alike.",
    )


def test_ids_with_a_decimal_point_are_joined_as_text():
    text("a.csv", "sample,p\n1.1,1\n1.10,2\n")
    text("b.csv", "sample,q\n1.10,20\n1.1,10\n")
    assert_views(read_dataset(*BOTH), [[1], [2]], [[10], [20]])


def test_shuffled_numbers_among_counts_could_be_ids():
    text("a.csv", "Tier,p\n" + "".join(f"{100 + 5 * i % 12},{i % 3}\n" for i in range(12)))
    assert_refused("a.csv", "id_column=a=Tier")


def test_a_table_of_similarities_reads_the_same_either_way():
    a = table("a.csv", called("s", 0, 12), "pqr")
    a.T.corr().round(5).to_csv("b.csv")
    assert_views(read_dataset(*BOTH), a, a.T.corr().round(5))


def test_views_keep_the_order_of_their_files_whatever_the_formats():
    long = text("long.csv", "sample,feature,view,value\ns1,a,rna,1\ns2,a,rna,2\n")
    wide = text("wide.csv", "id,p\ns1,1\ns2,2\n")
    arrays = npz(x=normal(2, 3), z=normal(2, 4), sample_ids=["s1", "s2"])
    assert read_dataset(arrays, long, wide).view_names == ["x", "z", "rna", "wide"]
    assert read_dataset(wide, long, arrays).view_names == ["wide", "rna", "x", "z"]


def test_a_stray_word_among_an_annotations_numbers_gets_a_warning(two_tables):
    clinic = text("clinic.csv", "id,age\ns1,40\ns2,about 50\ns3,60\n")
    assert says(read_dataset(*BOTH, annotations=clinic).warnings, "'age'", "'about 50'", "text")


def test_the_german_word_for_sample_does_not_turn_a_table():
    text("a.csv", "Probe;pH;Zink\nM1;1,5;2\nM2;2,5;3\nM3;1;1\n")
    text("b.csv", "Probe;Blei;Eisen\nM3;0,5;4\nM1;7;8\n")
    assert read_dataset(*BOTH).sample_ids == ["M1", "M2", "M3"]


@pytest.mark.parametrize("transposed", [False, True])
def test_two_assays_of_the_same_genes_have_their_samples_on_the_shorter_axis(transposed):
    for name, start in (("a.csv", 0), ("b.csv", 3)):
        axes = [called("s", start, start + 12), called("g", 0, 30)]
        table(name, *axes[:: -1 if transposed else 1], "sample" if transposed else "")
    dataset = read_dataset(*BOTH)
    assert sizes(dataset) == [("a", 30, 12), ("b", 30, 12)]
    assert says(dataset.warnings, "guess", f"samples_in=a={'rows' if transposed else 'columns'}")


def test_a_corner_that_says_sample_may_name_the_header():
    table("a.csv", [f"ENSG{i:011d}" for i in range(20)], called("s", 0, 12), "sample")
    table("b.csv", called("hsa-mir-", 0, 15), called("s", 0, 12), "sample")
    assert sizes(read_dataset(*BOTH)) == [("a", 20, 12), ("b", 15, 12)]
    assert read_dataset("a.csv").n_samples == 12


def test_two_studies_in_one_upload_share_no_sample_and_get_a_warning():
    for name, first in (("rna", 0), ("protein", 0), ("lipids", 10), ("metabolites", 10)):
        rows = "".join(f"s{first + i},{i}.5,{i % 3}\n" for i in range(6))
        text(f"{name}.csv", f"sample,{name}_a,{name}_b\n{rows}")
    dataset = read_dataset("rna.csv", "protein.csv", "lipids.csv", "metabolites.csv")
    assert says(
        dataset.inspection()["warnings"],
        "'rna', 'protein' share no sample with 'lipids', 'metabolites'",
    )
