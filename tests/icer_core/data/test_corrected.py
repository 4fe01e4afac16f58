import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from icer_core import InputError
from icer_core.data.canonical import load_dataset, save_dataset
from icer_core.data.corrected import with_corrections
from icer_core.data.groups import column_names
from icer_core.data.trainable import check_trainable
from icer_core.data.validation import build_dataset
from icer_core.estimator.per_sample import with_batch
from icer_core.options import Options

IDS = [f"s{i}" for i in range(8)]
TABLE = pd.DataFrame(
    {"age": np.arange(50.0, 58), "weight": np.arange(8.0) ** 2, "site": list("abababab")}, IDS
)


def clinical():
    return build_dataset({"clinical": TABLE}, None, mixed_views=["clinical"])


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("plate, site,", ["plate", "site"]),
        ("city, state", ["city, state"]),
        ("site,city, state,site", ["site", "city, state"]),
        ("city,lane", ["city", "lane"]),
    ],
)
def test_commas_part_names_except_within_a_known_one(text, names):
    assert column_names(text, {"plate", "site", "city", "city, state"}) == names


@pytest.mark.parametrize("names", [["a", "b"], ["a,b"], ["b", "a,b"], ["none"]])
def test_a_list_names_exactly_its_columns_whatever_their_commas(names, tmp_path):
    annotations = dict.fromkeys(["a", "b", "a,b", "none"], np.arange(8.0) % 2)
    options = Options.parse({"n_clusters": 2, "batch_from": json.dumps(names)})
    dataset = replace(clinical(), annotations=annotations)
    save_dataset(with_corrections(dataset, options.batch_from, None), tmp_path / "stored")
    assert load_dataset(tmp_path / "stored").batch_from == names


def test_a_column_of_a_view_becomes_an_annotation_and_leaves_the_view():
    dataset = with_corrections(clinical(), "site", "age")
    assert dataset.feature_names == [["weight"]]
    np.testing.assert_array_equal(dataset.observed[0][:, 0], TABLE.weight)
    assert dataset.annotations["site"] == list("abababab")
    np.testing.assert_array_equal(dataset.annotations["age"], TABLE.age)


def test_a_model_keeps_a_feature_that_it_was_fitted_to():
    dataset = with_corrections(with_batch(clinical(), TABLE[["age"]]), None, None, {"age"})
    assert "age" in dataset.feature_names[0]


def test_a_batch_may_be_names_a_frame_an_array_or_a_dict_by_sample():
    forms = ["site,age", ["site", "age"], TABLE[["site", "age"]], np.ones((8, 2))]
    assert [len(with_batch(clinical(), x).batch_from) for x in forms] == [2] * 4
    assert with_batch(clinical(), TABLE.site.to_dict()).annotations["batch"] == list("abababab")


@pytest.mark.parametrize(
    ("batch", "covariates", "cause"),
    [
        (None, "site", "holds text, such as 'a', 'b'"),
        (None, pd.date_range("2020-01-01", periods=8).astype(str), "write dates as numbers"),
        (None, [np.inf, *range(7)], "infinite"),
        (None, [None] * 8, "empty for every sample"),
        (None, np.ones((8, 5)), "Got 5 covariates"),
        ({"dose": [0, 1] * 4}, {"dose": [0, 1] * 4}, "both a batch and a covariate"),
        (TABLE[["site", "site"]], None, "a name of its own"),
        ("age", None, "as a covariate"),
        ("site", "age,weight", "holds only"),
    ],
)
def test_what_cannot_be_corrected_for_is_refused(batch, covariates, cause):
    with pytest.raises(InputError, match=cause):
        check_trainable(with_batch(clinical(), batch, covariates), Options(n_clusters=2))
