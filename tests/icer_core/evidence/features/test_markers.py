import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from icer_core.evidence.features import values
from icer_core.evidence.features.markers import find_markers
from tests.support.features import prepared

LABELS = np.arange(120) % 2


def effects(source, labels=LABELS):
    """Of every feature in cluster 1."""
    width = source.dataset.observed[0].shape[1]
    found = {
        int(m["feature"]): m["effect"] for m in find_markers(source, labels, width) if m["cluster"]
    }
    return pd.Series(found).reindex(range(width), fill_value=0).to_numpy()


def logs(rng):
    """Only the first five features are higher in cluster 1."""
    return (
        rng.normal(25, 2, 200)
        + rng.normal(0, 0.5, (120, 200))
        + np.outer(LABELS, np.arange(200) < 5)
    )


@pytest.mark.parametrize("nuisance", ["depth", "loading", "zeros"])
def test_what_only_measuring_did_to_a_cluster_makes_no_marker(nuisance):
    rng = np.random.default_rng(0)
    rows, level = logs(rng), (LABELS + rng.normal(0, 0.7, 120))[:, None]
    if nuisance == "depth":
        rows = rng.poisson(2 ** (rows + level - 18))
    elif nuisance == "loading":
        rows += level
    else:
        rows[rng.random(rows.shape) < 0.05 + 0.3 * LABELS[:, None]] = 0
    found = effects(prepared(rows))
    assert found[:5].min() > 1.1
    assert abs(found[5:]).max() < 0.5


def test_a_protein_under_the_limit_in_one_cluster_is_a_marker():
    rows = logs(np.random.default_rng(0))
    rows[:, 9] += 21 - rows[:, 9].mean() + 4 * LABELS
    found = effects(prepared(np.where(rows < 23, np.nan, rows)))
    assert found[9] > 1.5


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_feature_that_follows_any_batch_or_covariate_is_no_marker(form):
    rng = np.random.default_rng(0)
    plate, site = (np.where(rng.random(120) < 0.5, LABELS, rng.integers(2, size=120)) for _ in "ab")
    age = LABELS + rng.normal(size=120)
    rows = form(rng.normal(size=(120, 4)) + 4 * np.column_stack([plate, site, age, LABELS / 2]))
    columns = {"batches": {"plate": plate, "site": site}, "covariates": {"age": age}}
    assert effects(prepared(rows, view_depths="none"))[:3].min() > 0.4
    found = effects(prepared(rows, view_depths="none", **columns))
    assert abs(found[:3]).max() < 0.3 < 1.2 < found[3]


def test_a_protein_that_was_found_once_is_no_marker():
    rng = np.random.default_rng(0)
    rows = logs(rng) + np.outer(LABELS, np.arange(200) < 30) + rng.normal(size=(120, 1))
    rows[1:, 199] = np.nan
    assert effects(prepared(rows, view_gaps="low", view_depths="ratios"))[199] == 0


def test_a_cluster_that_is_one_batch_keeps_its_markers():
    found = effects(prepared(logs(np.random.default_rng(0)), batches={"plate": LABELS}))
    assert found[:5].min() > 1.1


@pytest.mark.slow
def test_a_sparse_view_takes_less_memory_than_itself(monkeypatch):
    rng, labels = np.random.default_rng(0), np.arange(3000) % 3
    rows = sparse.random_array((3000, 1000), density=0.15, format="csr", rng=rng, dtype=np.float32)
    source = prepared(rows, batches={"plate": np.arange(3000) % 4})
    whole = pd.DataFrame(find_markers(source, labels, 5))
    monkeypatch.setattr(values, "_BLOCK_ENTRIES", 2**14)
    tracemalloc.start()
    in_blocks = pd.DataFrame(find_markers(source, labels, 5))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows.data.nbytes + rows.indices.nbytes
    pd.testing.assert_frame_equal(in_blocks, whole)
