import numpy as np
import pytest

from harness.generated import TINY, gaussian_views
from icer_core import ICER, IcerWarning
from icer_core.errors import collect_warnings


def cohorts(n, width):
    """Expression on a log scale, in three types of which the training samples have all."""
    rng = np.random.default_rng(0)
    views, _, kinds = gaussian_views(n=n + 600, n_views=2, width=width, rate=0, spread=1)
    logs = {name: 6 + rng.normal(size=width) + x for name, x in zip("ab", views, strict=True)}
    old, new = ({name: x[rows] for name, x in logs.items()} for rows in (slice(n), slice(n, None)))
    return old, new, kinds[n:]


@pytest.fixture(scope="module", params=[(60, 2000), (300, 12)], ids=["wide", "narrow"])
def fitted(request):
    old, new, kinds = cohorts(*request.param)
    return ICER(3, device="cpu", **TINY).fit(old), new, kinds


def test_samples_like_the_training_ones_bring_no_alarm(fitted):
    model, new, kinds = fitted
    assert model.outliers(new).outlier.mean() < 0.02
    for rows in (kinds == 0, slice(12), *(slice(i, i + 1) for i in range(20))):
        model.predict({name: x[rows] for name, x in new.items()})  # a warning would raise


@pytest.mark.parametrize("n", [1, 40])
@pytest.mark.parametrize(
    "rescale",
    [
        np.exp,
        lambda x: np.log1p(abs(x)),
        lambda x: (x - x.mean(axis=0)) / x.std(axis=0),
        lambda x: x / 100,
    ],
    ids=["no logs", "logs", "z-scores", "smaller"],
)
def test_another_scale_brings_a_warning_that_names_the_view(fitted, rescale, n):
    model, new, _ = fitted
    with collect_warnings() as messages:
        model.predict({"a": new["a"][:n], "b": rescale(new["b"])[:n]})
    [message] = messages
    assert message.startswith("In view 'b'")


def test_logs_of_counts_bring_a_warning():
    old, new, _ = cohorts(120, 200)
    counts = [{name: np.exp(x / 2).round() for name, x in side.items()} for side in (old, new)]
    model = ICER(3, device="cpu", **TINY).fit(counts[0])
    model.predict(counts[1])
    with pytest.warns(IcerWarning, match="In view 'a'"):
        model.predict(counts[1] | {"a": np.log1p(counts[1]["a"])})


def test_samples_of_a_new_type_are_flagged(fitted):
    model, new, _ = fitted
    rng, mask = np.random.default_rng(1), np.arange(100)[:, None] < [99, 99]
    given = {name: x[:100].copy() for name, x in new.items()}
    for x in given.values():
        x[:20] += 2.5 * rng.normal(size=x.shape[1])
    with collect_warnings() as messages:
        found = model.outliers(given, mask=mask)
    assert any("outside every cluster" in message for message in messages)
    assert found.outlier[:20].mean() >= 0.8
    assert found.outlier[20:].sum() <= 2
    assert found.distance.isna().tolist() == [False] * 99 + [True]
