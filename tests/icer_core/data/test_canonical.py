from dataclasses import fields, replace

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import save_file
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
    batch_from="day",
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


def test_another_version_is_refused(tmp_path):
    save_file({"mask": np.ones(1)}, tmp_path / "stored", FORMAT | {"version": "3"})
    with pytest.raises(IcerError, match="same version"):
        load_dataset(tmp_path / "stored")
