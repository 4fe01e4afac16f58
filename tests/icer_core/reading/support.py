"""Small files to read, and what to expect of the result."""

from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from icer_core import InputError, read_dataset
from icer_core.data.matching import Layout, match_views
from icer_core.reading.formats.matlab import matio  # imported there without its side effect
from icer_core.reading.reader import read_new_samples

save_to_mat = matio.save_to_mat


def text(name, content, encoding="utf-8"):
    Path(name).write_bytes(content.encode(encoding))
    return name


def npz(name="data.npz", **arrays):
    np.savez(name, **arrays)
    return name


def cell(*members):
    array = np.empty((1, len(members)), object)
    for i, member in enumerate(members):
        array[0, i] = member
    return array


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def full(dataset, v):
    """A view with a row for every sample, NaN where it is missing."""
    rows = dataset.observed[v]
    matrix = np.full((dataset.n_samples, rows.shape[1]), np.nan, np.float32)
    matrix[dataset.mask[:, v]] = rows.toarray() if sparse.issparse(rows) else rows
    return matrix


def sizes(dataset):
    return [tuple(view.values()) for view in dataset.summary()["views"]]


def assert_views(dataset, *expected):
    assert len(dataset.observed) == len(expected)
    for v, matrix in enumerate(expected):
        np.testing.assert_array_equal(full(dataset, v), np.asarray(matrix, np.float32))


def says(messages, *phrases):
    return any(all(phrase in message for phrase in phrases) for message in messages)


def assert_refused(paths, *phrases, error=InputError, **options):
    paths = [paths] if isinstance(paths, str) else paths
    with pytest.raises(error) as caught:
        read_dataset(*(Path(path).resolve() for path in paths), **options)
    assert says([str(caught.value)], *phrases), caught.value
    assert all(s["option"] in str(caught.value) for s in caught.value.suggestions)
    assert str(Path.cwd()) not in str(caught.value)
    assert "allow_pickle" not in str(caught.value)


def layout_of(dataset, released=False):
    """What a model of the data set knows. One that 0.1.0 stored knows nothing of the reading."""
    widths = [rows.shape[1] for rows in dataset.observed]
    kept = dataset.levels, dataset.batch_from, {} if released else dataset.read_with
    return Layout(dataset.view_names, widths, dataset.feature_names, *kept)


def as_new(fitted, *paths, **options):
    """New samples as a model with this layout gets them."""
    return match_views(read_new_samples(*paths, fitted=fitted, **options), False, fitted)
