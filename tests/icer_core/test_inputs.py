"""One matrix or one data frame as the views."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from icer_core import InputError
from icer_core.estimator.per_sample import with_batch
from icer_core.inputs import as_annotations, as_dataset, goes_by_position
from tests.icer_core.reading.support import assert_views, layout_of, normal

RNA, PROTEIN = normal(6, 3), normal(6, 2)
PROTEIN[1] = np.nan
WIDE = pd.concat(
    {"rna": pd.DataFrame(RNA, columns=[*"abc"]), "protein": pd.DataFrame(PROTEIN)}, axis=1
)


@pytest.mark.parametrize("rows", [[0, 1, 2, 3], [5, 1, 3, 0], [4, 1, 4, 2, 1]])
def test_two_levels_of_columns_are_views_whose_rows_keep_their_order(rows):
    dataset = as_dataset(WIDE.iloc[rows], None)
    assert (dataset.view_names, dataset.feature_names) == (["rna", "protein"], [[*"abc"], [*"01"]])
    assert_views(dataset, RNA[rows], PROTEIN[rows])
    batches = {"batch": pd.Series(np.arange(6.0)).iloc[rows]}
    assert as_annotations(batches, dataset.sample_ids, len(rows))["batch"].tolist() == rows


@pytest.mark.parametrize(
    "form", [np.asarray, sparse.csr_matrix, pd.DataFrame, np.ndarray.tolist, np.object_]
)
def test_one_matrix_is_one_view_and_the_only_view_of_a_model(form):
    assert_views(as_dataset(form(RNA), None), RNA)
    assert not goes_by_position(form(RNA))
    assert as_dataset(form(RNA), None, layout_of(as_dataset({"rna": RNA}, None))).view_names == [
        "rna"
    ]
    with pytest.raises(InputError, match="which view"):
        as_dataset(form(RNA), None, layout_of(as_dataset(WIDE, None)))


def test_a_layer_of_plain_data_is_refused():
    with pytest.raises(InputError, match="layer"):
        as_dataset([RNA], None, layer="counts")


def test_a_batch_that_is_given_by_name_keeps_that_name():
    dataset = replace(as_dataset([RNA], None), annotations={"file": [*"aaabbb"]})
    assert with_batch(dataset, "file").batch_from == ["file"]
    assert with_batch(dataset, [*"ababab"]).batch_from == ["batch"]
