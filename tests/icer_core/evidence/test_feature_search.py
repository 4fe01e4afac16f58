from dataclasses import replace

import numpy as np
import pytest

from icer_core.errors import InputError
from icer_core.evidence.feature_search import feature_on_map, rows_on_map, search_features
from icer_core.evidence.features.values import Measured
from tests.support.features import prepared

VALUES = np.random.default_rng(0).normal(size=(2, 12, 3)).round(2)
LABELS, ROWS = np.arange(12) % 2, np.array([11, 0])


@pytest.fixture(scope="module")
def source():
    """The last sample lacks the second view."""
    mask = np.column_stack([np.ones(12, bool), np.arange(12) < 11])
    unnamed = prepared(*VALUES, mask=mask, view_depths="none")
    names = [["CD44", "CD4", "chr1:5-9"], ["CD4", "Cd44", "IgD"]]
    dataset = replace(unnamed.dataset, view_names=["rna", "adt"], feature_names=names)
    return Measured(dataset, unnamed.preparations)


def test_a_search_gives_the_exact_name_first(source):
    found = search_features(source.dataset, "CD4", 3)
    assert [own["feature"] for own in found["features"]] == ["CD4", "CD4", "CD44"]
    assert found["more"]


@pytest.mark.parametrize(
    ("name", "v", "column"),
    [("adt:CD4", 1, 0), ("RNA:cd4", 0, 1), ("Cd44", 1, 1), ("igd", 1, 2), ("chr1:5-9", 0, 2)],
)
def test_a_feature_goes_by_its_name_with_or_without_its_view(source, name, v, column):
    expected = [None if v else VALUES[v, 11, column], VALUES[v, 0, column]]
    assert feature_on_map(source, LABELS, name, ROWS)["values"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "message"), [("CD4", "'rna:CD4', 'adt:CD4'"), ("IgG", "nearest features are 'IgD'")]
)
def test_a_name_that_is_ambiguous_or_unknown_is_refused_with_choices(source, name, message):
    with pytest.raises(InputError, match=message):
        feature_on_map(source, LABELS, name, ROWS)


def test_data_that_lacks_a_sample_of_the_map_is_refused(source):
    assert rows_on_map(source.dataset, {"sample_ids": ["11", "0"]}).tolist() == [11, 0]
    with pytest.raises(InputError, match="lacks 1 of the samples on the map"):
        rows_on_map(source.dataset, {"sample_ids": ["0", "other"]})
