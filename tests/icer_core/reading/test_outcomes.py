"""Survival times and events are annotations, and are not clustered."""

import zipfile

import numpy as np
import pandas as pd
import pytest

from icer_core import InputError, read_dataset
from icer_core.data.canonical import load_dataset, save_dataset
from icer_core.data.matching import match_views
from icer_core.data.outcomes import about_clustered
from icer_core.data.validation import build_dataset
from tests.icer_core.reading.support import as_new, assert_views, layout_of, normal, npz, says

N = 24
IDS = pd.Index([f"S{i:02}" for i in range(N)], name="sample")
RNA = pd.DataFrame(normal(N, 14), IDS, [f"G{j}a" for j in range(14)])
LABS = pd.DataFrame(normal(N, 4), IDS, ["glucose", "ldl", "crp", "albumin"])
DAYS, EVENT = np.arange(N) * 37.0 % 101 + 5, np.arange(N) % 2
STATUS = np.where(EVENT, "1:DECEASED", "0:LIVING")
OUTCOME = pd.DataFrame({"days": DAYS, "event": EVENT}, IDS)


@pytest.fixture(autouse=True)
def rna(in_own_folder):
    RNA.to_csv("rna.csv")


def table(name, columns):
    pd.DataFrame(columns, IDS).to_csv(name, sep="\t" if name.endswith(".tsv") else ",")
    return name


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("survival.tsv", {"days": DAYS, "event": EVENT}),
        ("survival.csv", {"T": DAYS, "E": EVENT}),
        ("brca_outcomes.csv", {"T5": DAYS, "treatedAfter": EVENT}),
        ("follow-up.csv", {"months": DAYS}),
        ("table2.csv", {"time": DAYS, "status": EVENT + 1}),
        ("cdr.tsv", {"OS.time": DAYS, "OS": EVENT, "PFI.time": DAYS / 2, "PFI": EVENT}),
        ("data_clinical.tsv", {"OS_MONTHS": DAYS, "OS_STATUS": STATUS}),
        ("p.csv", {"Overall Survival (Months)": DAYS, "Overall Survival Status": STATUS}),
        ("gdc.tsv", {"days_to_death": DAYS, "days_to_last_follow_up": DAYS + 1}),
        ("clinic.csv", {"futime": DAYS, "fustat": EVENT, "age": DAYS / 2, "site": [*"ab"] * 12}),
    ],
)
def test_a_table_of_outcomes_is_annotations(name, columns):
    dataset = read_dataset("rna.csv", table(name, columns))
    assert (dataset.view_names, list(dataset.annotations)) == (["rna"], list(columns))
    np.testing.assert_array_equal(dataset.annotations[next(iter(columns))], DAYS)
    assert says(dataset.notes, "outcome", "keep=")
    assert not dataset.warnings


def as_sheets():
    with pd.ExcelWriter("study.xlsx") as book:
        RNA.to_excel(book, sheet_name="rna"), OUTCOME.to_excel(book, sheet_name="Sheet2")
    return ["study.xlsx"]


def as_zip():
    with zipfile.ZipFile("study.zip", "w") as archive:
        archive.write("rna.csv"), archive.writestr("clinic/survival.csv", OUTCOME.to_csv())
    return ["study.zip"]


def in_columns():
    OUTCOME.T.to_csv("clinic.csv", index_label="attribute")
    return ["rna.csv", "clinic.csv"]


def as_long_table():
    whole = pd.concat({"rna": RNA, "clinic": OUTCOME}, axis=1, names=["view", "feature"])
    whole.melt(ignore_index=False).to_csv("long.csv")
    return ["long.csv"]


def as_arrays():
    return [npz(rna=RNA.to_numpy(), survival=OUTCOME.to_numpy())]


def as_table():
    return ["rna.csv", table("survival.tsv", OUTCOME)]


FORMS = [as_table, as_sheets, as_zip, in_columns, as_long_table, as_arrays]


@pytest.mark.parametrize("write", FORMS)
def test_outcomes_are_set_aside_in_any_form_and_can_be_kept(write):
    dataset = read_dataset(*write())
    assert_views(dataset, RNA)
    np.testing.assert_array_equal(list(dataset.annotations.values()), [DAYS, EVENT])
    keep = [f"{item['file']}={item['name']}" for item in dataset.set_aside]
    assert_views(read_dataset(*write(), keep=keep), RNA, OUTCOME)


@pytest.mark.parametrize("write", FORMS)
@pytest.mark.parametrize("released", [False, True])
def test_a_model_that_has_the_outcome_as_a_view_still_gets_it(write, released):
    on_its_own = read_dataset(*(files := write()))
    kept = read_dataset(*files, keep=[item["name"] for item in on_its_own.set_aside])
    fitted = layout_of(kept, released)
    assert_views(as_new(fitted, *files), RNA, OUTCOME)
    assert_views(match_views(on_its_own, False, fitted), RNA, OUTCOME)


@pytest.mark.parametrize(
    "option", [{"views": "rna,survival"}, {"view_kinds": "survival=mixed"}, {"keep": "survival"}]
)
def test_an_outcome_that_is_asked_for_is_a_view_with_a_warning(option):
    dataset = read_dataset(*as_table(), **option)
    assert_views(dataset, RNA, OUTCOME)
    assert says(dataset.warnings, "'survival' has the outcome 'days', 'event'")


@pytest.mark.parametrize("option", [{}, {"view_kinds": "clinic=mixed"}, {"views": "rna,clinic"}])
@pytest.mark.parametrize("status", [EVENT, STATUS])
def test_a_table_of_measurements_loses_only_its_outcomes(option, status):
    table("clinic.csv", LABS.assign(os_months=DAYS, os_status=status))
    dataset = read_dataset("rna.csv", "clinic.csv", **option)
    assert_views(dataset, RNA, LABS)
    assert list(dataset.annotations) == ["os_months", "os_status"]
    assert_views(as_new(layout_of(dataset), "rna.csv", "clinic.csv"), RNA, LABS)


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("drug_survival.csv", LABS),
        ("survival_genes.csv", (LABS > 0).astype(int)),
        ("clinic.csv", {"storage_time": DAYS, "treatment_days": DAYS / 3, "status": EVENT}),
        ("sensors.csv", LABS.assign(time=DAYS, event=DAYS / 7)),
        ("metals.csv", {"Fe": DAYS, "Os": DAYS / 9, "is_ore": EVENT}),
        ("cytometry.csv", {"live": DAYS / 200, "dead": 1 - DAYS / 200}),
    ],
)
def test_a_real_view_is_left_whole(name, columns):
    dataset = read_dataset("rna.csv", table(name, columns))
    assert_views(dataset, RNA, pd.DataFrame(columns))
    assert not dataset.set_aside
    assert not says(dataset.warnings, "outcome")


def test_patients_with_an_outcome_alone_are_no_samples_and_labels_stay_labels():
    pd.concat([OUTCOME, OUTCOME.rename(index=lambda x: f"{x}9")]).assign(label=[*"ab"] * N).to_csv(
        "survival.csv"
    )
    dataset = read_dataset("rna.csv", "survival.csv")
    assert (dataset.n_samples, dataset.class_names) == (N, ["a", "b"])


def test_arrays_whose_mask_has_a_column_for_the_outcome_keep_it():
    path = npz(rna=RNA.to_numpy(), survival=OUTCOME.to_numpy(), mask=np.ones((N, 2)))
    assert read_dataset(path).view_names == ["rna", "survival"]


def test_an_outcome_alone_is_refused_with_the_reason():
    with pytest.raises(InputError, match=r"no views.*outcome.*keep="):
        read_dataset(table("survival.csv", OUTCOME))


def test_a_stored_data_set_without_a_models_outcome_is_refused(tmp_path):
    fitted = layout_of(read_dataset(*as_table(), keep="survival"))
    save_dataset(read_dataset(*as_table()), tmp_path / "stored")
    with pytest.raises(InputError, match="keep=survival=survival"):
        match_views(load_dataset(tmp_path / "stored"), False, fitted)


def test_a_data_frame_of_outcomes_that_is_given_as_a_view_gets_a_warning():
    clinic = OUTCOME.assign(event=np.where(EVENT, "Dead", "Alive"))
    dataset = build_dataset({"rna": RNA, "clinic": clinic}, mixed_views=["clinic"])
    assert says(dataset.warnings, "'clinic' has the outcome 'days', 'event' among")
    named = dataset.view_names, dataset.feature_names
    assert says(about_clustered(*named, ["days", "event"]), "'clinic' has 'days', 'event' among")
    assert about_clustered(*named, ["months", "status"]) == []
