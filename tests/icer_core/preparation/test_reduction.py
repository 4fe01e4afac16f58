import numpy as np
import pytest
from scipy import sparse

from harness.generated import TINY, gaussian_views
from icer_core import ICER
from icer_core.preparation.recipe import Wishes, decide_treatment
from icer_core.preparation.reduction import fit_preparation

RNG = np.random.default_rng(0)
KINDS = {
    "continuous": RNG.normal(size=(200, 30)),
    "counts": RNG.negative_binomial(1, 0.1, size=(200, 30)),
    "binary": RNG.random((200, 30)) < 0.4,
    "counts, sparse": RNG.poisson(0.05, size=(200, 500)),
    "binary, sparse": RNG.random((200, 500)) < 0.03,
}


def prepare(rows, kind=None, **arguments):
    rows, wishes = rows.astype(np.float32), Wishes(kind)
    treatment = decide_treatment(rows, wishes)
    order = np.arange(rows.shape[0])
    return fit_preparation(rows, treatment, np.random.default_rng(0), order, **arguments)


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_is_detected_and_gets_the_same_variance_per_axis(kind):
    preparation = prepare(KINDS[kind])
    assert preparation.kind == kind.split(",")[0]
    assert preparation.apply(KINDS[kind]).var(axis=0).mean() == pytest.approx(1, abs=1e-3)


def test_the_units_of_a_continuous_feature_do_not_matter():
    rows = KINDS["continuous"] @ RNG.normal(size=(30, 30))
    rescaled = rows * np.logspace(-3, 3, 30) + 1
    first, second = (prepare(x, "continuous").apply(x) for x in (rows, rescaled))
    np.testing.assert_allclose(first @ first.T, second @ second.T, atol=0.02)


def test_a_sparse_view_too_large_to_be_dense_is_reduced():
    rows = sparse.random_array((15_000, 60_000), density=1e-4, rng=0, format="csr")
    assert prepare(rows).apply(rows).shape == (15_000, 64)


def test_an_option_overrides_the_kind_and_the_result_reports_it():
    views, mask, _ = gaussian_views()
    views[0], views[1] = np.exp(2 * views[0]), np.exp(2 * views[1])
    model = ICER(3, view_kinds={"view_1": "continuous"}, **TINY).fit(views, mask=mask)
    assert [v["kind"] for v in model.view_contributions_] == ["counts", "continuous", "continuous"]


def test_only_the_most_variable_features_count_if_asked():
    views, mask, truth = gaussian_views(spread=0.2)
    noise = 0.05 * RNG.normal(size=(240, 3)) @ RNG.normal(size=(3, 200))
    wide = [np.hstack([5 * view, noise]) for view in views]
    model = ICER(3, top_features=8, **TINY).fit(wide, mask=mask)
    assert len(set(zip(model.labels_, truth, strict=True))) == 3
    assert not model.model_.preparations[0].components[8:].any()


def test_a_column_of_categories_counts_as_much_as_a_number():
    rows = np.column_stack([np.eye(5)[np.arange(200) % 5], 1000 * RNG.random(200)])
    found = prepare(rows, "mixed", categories=[[0, 1, 2, 3, 4]])
    variances = (rows * found.scale).var(axis=0)
    assert [variances[:5].sum(), variances[5]] == pytest.approx([1, 1])
