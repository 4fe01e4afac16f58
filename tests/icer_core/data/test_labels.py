"""A mark such as -1 or "Unknown" is no class, among true labels and among known ones."""

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from icer_core import read_dataset
from icer_core.data.validation import build_dataset
from icer_core.estimator.per_sample import as_known
from tests.icer_core.reading.support import normal, says

X = normal(6, 3)
MARKS = ["Unknown", "UNKNOWN ", "unassigned", "Unlabelled", "unlabeled", "not assigned", "NA"]
MARKS += ["n/a", "nan", "?", "-", "-1", "-1.0", "[Not Available]", " "]


@pytest.mark.parametrize("mark", MARKS)
def test_a_mark_is_no_class(mark):
    given = ["T", mark, "B"] * 2
    dataset = build_dataset([X], labels=given)
    assert (dataset.labels.tolist(), dataset.class_names) == ([1, -1, 0] * 2, ["B", "T"])
    known = as_known(dataset, given)
    assert (known.codes.tolist(), known.names) == ([1, -1, 0] * 2, ["B", "T"])


@pytest.mark.parametrize(
    "classes",
    [["None", "mild", "Other"], ["NK", "Naive", "unknown primary"], ["+", "-", "ND"], [-2, -1, 1]],
)
def test_real_classes_stay(classes):
    assert build_dataset([X], labels=classes * 2).class_names == sorted(
        map(str, classes), key=int if -2 in classes else str
    )


def from_python(labels, folder):
    return build_dataset([X], labels=labels)


def from_series(labels, folder):
    return build_dataset([X], labels=pd.Series(labels, dtype="category"))


def from_npz(labels, folder):
    np.savez(folder / "data.npz", view_0=X, labels=np.int8(labels))
    return read_dataset(folder / "data.npz")


def from_mat(labels, folder):
    savemat(folder / "data.mat", {"view_0": X, "gt": np.float64(labels)})
    return read_dataset(folder / "data.mat")


def from_table(labels, folder):
    pd.DataFrame(X, columns=[*"abc"]).assign(label=labels).to_csv(folder / "data.csv", index=False)
    return read_dataset(folder / "data.csv")


@pytest.mark.parametrize("read", [from_python, from_series, from_npz, from_mat, from_table])
def test_minus_one_is_unknown_unless_the_classes_are_only_it_and_one(read, tmp_path):
    dataset = read([-1, 0, 1] * 2, tmp_path)
    assert (dataset.labels.tolist(), dataset.class_names) == ([-1, 0, 1] * 2, ["0", "1"])
    dataset = read([-1, 1] * 3, tmp_path)
    assert (dataset.labels.tolist(), dataset.class_names) == ([0, 1] * 3, ["-1", "1"])
    assert read([-1] * 6, tmp_path).labels is None


def test_the_reader_names_the_marks_that_it_found(tmp_path):
    assert says(from_npz([-1, 0, 1] * 2, tmp_path).warnings, "2 of 6", "not scored", "'-1'")


def test_minus_one_is_unknown_among_known_labels_even_beside_one_alone():
    known = as_known(build_dataset([X]), [-1, 1] * 3)
    assert (known.codes.tolist(), known.names, known.numbered) == ([-1, 0] * 3, ["1"], True)


def test_one_file_may_know_what_another_marks_as_unknown(tmp_path):
    for name, labels in (("a", ["B", "Unknown", "T"] * 2), ("b", ["B", "NK", "unassigned"] * 2)):
        frame = pd.DataFrame(X, [f"s{i}" for i in range(6)]).add_prefix(name)
        frame.assign(label=labels).to_csv(tmp_path / f"{name}.csv", index_label="sample")
    dataset = read_dataset(tmp_path / "a.csv", tmp_path / "b.csv")
    assert (dataset.labels.tolist(), dataset.class_names) == ([0, 1, 2] * 2, ["B", "NK", "T"])
