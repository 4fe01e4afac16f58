from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from icer_app.uploads.ingest import read_upload
from icer_core import InputError, LimitError
from icer_core.data.canonical import save_dataset
from icer_core.data.validation import build_dataset
from icer_core.preparation.inspection import inspect_dataset

GOOD = replace(
    build_dataset(
        {"mask": np.eye(3), "labels": sparse.csr_array(np.eye(3))}, None, [*"abc"], [*"xxy"]
    ),
    annotations={"age": np.ones(3), "site": ["p", None, "q"]},
)
DENSE, SPARSE = GOOD.observed
OUT_OF_BOUNDS = SPARSE.copy()
OUT_OF_BOUNDS.indices[-1] = 99
FAULTS = {
    "short mask": {"mask": GOOD.mask[:2]},
    "mask of numbers": {"mask": GOOD.mask.astype(int)},
    "too few rows": {"observed": [DENSE[:2], SPARSE]},
    "float64": {"observed": [DENSE.astype(float), SPARSE]},
    "infinite": {"observed": [DENSE + np.inf, SPARSE]},
    "sparse index": {"observed": [DENSE, OUT_OF_BOUNDS]},
    "repeated view": {"view_names": ["a", "a"]},
    "repeated ID": {"sample_ids": [*"aab"]},
    "ID of a number": {"sample_ids": [1, 2, 3]},
    "NUL": {"sample_ids": [*"ab\0"]},
    "unknown class": {"labels": np.array([0, 1, 2**40])},
    "feature names": {"feature_names": [["one"], None]},
    "short annotation": {"annotations": {"site": ["p"]}},
    "warning": {"warnings": ({},)},
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data.safetensors"


def test_a_data_set_arrives_as_it_is_whatever_its_names(path):
    save_dataset(GOOD, path)
    assert inspect_dataset(read_upload([path], {}, 10**6)) == inspect_dataset(GOOD)
    with pytest.raises(LimitError, match="ICER_MAX_DECODED_BYTES"):
        read_upload([path], {}, 10)
    with pytest.raises(InputError, match="no reading option"):
        read_upload([path], {"samples_in": "columns"}, 10**6)


@pytest.mark.parametrize("fault", FAULTS)
def test_what_the_reader_could_not_have_given_is_refused(path, fault):
    save_dataset(replace(GOOD, **FAULTS[fault]), path)
    with pytest.raises(InputError, match=r"is damaged|infinite|NUL"):
        read_upload([path], {}, 10**6)


def test_a_file_that_is_cut_short_is_refused(path):
    save_dataset(GOOD, path)
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.raises(InputError, match=r"data\.safetensors is damaged"):
        read_upload([path], {}, 10**6)
