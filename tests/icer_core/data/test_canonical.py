from dataclasses import fields, replace

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file, save_file
from scipy import sparse

from icer_core import IcerError
from icer_core.data.canonical import FORMAT, load_dataset, save_dataset
from icer_core.data.validation import build_dataset

X = np.array([[1, np.nan], [np.nan, np.nan], [0, 4]])
BARE = build_dataset([X, X], [[1, 0], [0, 0], [1, 0]])
RICH = replace(
    build_dataset(
        {"é": pd.DataFrame(X, ["007", "=1", "字"], ["p", "q"]), "b": sparse.csr_array(X)},
        labels=["u", None, "v"],
    ),
    annotations={"age": np.array([1.5, np.nan, 3]), "site": ["north", None, "01"]},
    notes=("A note.",),
)


MIXED = replace(
    build_dataset({"c": pd.DataFrame({"sex": [*"fmf"], "day": "2020-01-02"})}, mixed_views=["c"]),
    batch_from=["day"],
)


@pytest.mark.parametrize("dataset", [BARE, RICH, MIXED])
def test_every_field_survives_storage(dataset, tmp_path):
    save_dataset(dataset, tmp_path / "stored")
    loaded = load_dataset(tmp_path / "stored")
    for before, after in zip(dataset.observed, loaded.observed, strict=True):
        assert (type(after), after.dtype) == (type(before), np.float32)
        np.testing.assert_equal(*(sparse.csr_array(rows).toarray() for rows in (before, after)))
    for name in {field.name for field in fields(dataset)} - {"observed"}:
        assert type(getattr(loaded, name)) is type(getattr(dataset, name))
        np.testing.assert_equal(getattr(loaded, name), getattr(dataset, name))


def stored_in_version_2(dataset, path):
    save_dataset(replace(dataset, batch_from="".join(dataset.batch_from) or None), path)
    save_file(load_file(path), path, FORMAT | {"version": "2"})
    return load_dataset(path)


def test_stacked_files_are_stored_as_batches_only_if_a_user_named_them(tmp_path):
    stacked = replace(
        RICH, annotations={"file": [*"aab"]}, batch_from=["file"], read_with={"stacked_as": "file"}
    )
    loaded = stored_in_version_2(stacked, tmp_path / "old")
    assert (loaded.batch_from, loaded.annotations) == ([], {"file": [*"aab"]})
    assert stored_in_version_2(MIXED, tmp_path / "old").batch_from == ["day"]
    save_dataset(stacked, tmp_path / "new")
    assert load_dataset(tmp_path / "new").batch_from == ["file"]


@pytest.mark.parametrize(
    ("stored", "labels", "class_names"),
    [(["-1", "0", "1"], [-1, 0, 1], ["0", "1"]), (["B", "Unknown", "t"], [0, -1, 1], ["B", "t"])],
)
def test_a_mark_that_was_stored_as_a_class_is_unknown(stored, labels, class_names, tmp_path):
    old = replace(RICH, labels=np.arange(3), class_names=stored)
    loaded = stored_in_version_2(old, tmp_path / "old")
    assert (loaded.labels.tolist(), loaded.class_names) == (labels, class_names)


def test_stored_views_of_outcomes_and_controls_stay_and_are_warned_of(tmp_path):
    outcome = pd.DataFrame({"days": [30, 700, 41], "event": [1, 0, 1]})
    views = {"rna": np.eye(3), "clinic": outcome, "Negative Control Probe": np.eye(3)}
    loaded = stored_in_version_2(replace(build_dataset(views), warnings=()), tmp_path / "old")
    assert loaded.view_names == list(views)
    of_outcome, of_controls = loaded.warnings
    assert "'clinic' has the outcome 'days', 'event'" in of_outcome
    assert "'Negative Control Probe' holds controls" in of_controls


def test_another_version_is_refused(tmp_path):
    save_file({"mask": np.ones(1)}, tmp_path / "stored", FORMAT | {"version": "4"})
    with pytest.raises(IcerError, match="same version"):
        load_dataset(tmp_path / "stored")
