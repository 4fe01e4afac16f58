"""One sample under several names."""

import pandas as pd
import pytest

from icer_core import read_dataset
from tests.icer_core.reading.support import as_new, assert_refused, layout_of, says, text

PLAIN = ["AB12", "AB13", "CD14", "CD15"]
TCGA = [f"TCGA-ZZ-A00{i}" for i in range(4)]
BOTH = ["a.csv", "b.csv"]


def tables(first, second):
    """Both number their samples from 0, and the second lists them backwards."""
    pd.DataFrame({"p": range(len(first))}, first).to_csv("a.csv", index_label="sample_id")
    pd.DataFrame({"q": range(len(second))}, second)[::-1].to_csv("b.csv", index_label="sample_id")
    return BOTH


def assert_joined(dataset, ids):
    assert dataset.sample_ids == ids
    assert dataset.observed[0].tolist() == dataset.observed[1].tolist()


def forms(form, ids=PLAIN):
    return list(map(form.format, ids))


@pytest.mark.parametrize(
    ("first", "second", "joined"),
    [
        (forms("/runs/{0}/{0}.bam"), PLAIN, PLAIN),
        (PLAIN, forms("Intensity {}"), PLAIN),
        (forms("{}_rna"), forms("ms-{}.raw"), PLAIN),
        (
            forms("{}-01A-11R-A99Z-07", TCGA),
            forms("{}-01A-21D-B12C-05", TCGA),
            forms("{}-01", TCGA),
        ),
        ([*forms("{}-01", TCGA[:3]), f"{TCGA[3]}-01B"], forms("{}-01", TCGA), forms("{}-01", TCGA)),
        (forms("{}Aligned.out.bam"), PLAIN, PLAIN),
        (PLAIN, forms("X{}"), PLAIN),
        ([f"GSM{i}_{name}.CEL" for i, name in enumerate(PLAIN)], PLAIN, PLAIN),
        (["AB12_S1_L001", "AB13_S2_L001", "CD14", "CD15_S9"], PLAIN, PLAIN),
    ],
)
def test_wrapped_and_cut_ids_are_joined_with_a_warning(first, second, joined):
    dataset = read_dataset(*tables(first, second))
    assert_joined(dataset, joined)
    assert says(dataset.warnings, "To match the other files", "=exact")
    assert read_dataset(*BOTH, match_ids="exact").n_samples > 4


def test_samples_that_only_count_alike_are_not_joined():
    assert_refused(tables(forms("case_{}", "1234"), forms("control_{}", "1234")), "sample map")


def test_a_longer_number_is_another_sample():
    assert_refused(tables(forms("{}0"), PLAIN), "sample map")


def test_two_aliquots_of_one_sample_are_asked_about():
    tables([*PLAIN[:3], "CD15-a", "CD15-b"], PLAIN)
    assert_refused(BOTH, "'CD15-a', 'CD15-b'", "repeated_ids=a=first")
    assert_joined(read_dataset(*BOTH, repeated_ids="a=first"), PLAIN)
    assert read_dataset(*BOTH, match_ids="a=exact").n_samples == 6


def test_a_patients_row_describes_each_of_the_patients_samples():
    ids = [f"{TCGA[0]}-01", f"{TCGA[0]}-11", f"{TCGA[1]}-01"]
    text("clinic.csv", f"patient,age\n{TCGA[1]},40\n{TCGA[0]},60\n")
    dataset = read_dataset(*tables(ids, ids), annotations="clinic.csv")
    assert (dataset.sample_ids, dataset.annotations["age"].tolist()) == (ids, [60, 60, 40])


def test_a_model_of_the_first_release_gets_the_samples_that_it_had():
    fitted = layout_of(read_dataset(*tables([*PLAIN[:3], "CD15-a"], PLAIN)), released=True)
    assert as_new(fitted, *BOTH).n_samples == 5


MAPS = {
    "two columns": "sample,run\n" + "".join(f"{name},R{7 * i}\n" for i, name in enumerate(PLAIN)),
    "the ID second": "run,sample_id\n" + "".join(f"R{7 * i},{x}\n" for i, x in enumerate(PLAIN)),
    "no header": "".join(f"{name},R{7 * i}\n" for i, name in enumerate(PLAIN)),
    "MultiAssayExperiment": ",assay,primary,colname\n9,a,other,R0\n"
    + "".join(f"{i},b,{name},R{7 * i}\n" for i, name in enumerate(PLAIN)),
}


@pytest.mark.parametrize("form", MAPS)
def test_a_sample_map_joins_what_no_rule_does(form):
    tables(PLAIN, [f"R{7 * i}" for i in range(4)])
    assert_joined(read_dataset(*BOTH, sample_map=text("runs.csv", MAPS[form])), PLAIN)
    assert_joined(read_dataset(*BOTH, text("sampleMap.csv", MAPS[form])), PLAIN)


def test_a_sample_map_that_contradicts_itself_is_refused():
    tables(PLAIN, ["R1", "R2"])
    assert_refused(BOTH, "'R1' is both", sample_map=text("m.csv", "id,run\nAB12,R1\nAB13,R1\n"))


def test_one_table_may_be_matched_loosely():
    tables(PLAIN, [name.lower() for name in PLAIN])
    assert_joined(read_dataset(*BOTH, match_ids={"b": "loose"}), PLAIN)
