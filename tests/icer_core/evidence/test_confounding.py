import numpy as np
import pytest

from harness.generated import TINY, gaussian
from icer_core import ICER

pytestmark = pytest.mark.filterwarnings("ignore::icer_core.IcerWarning")


def fit(sizes, batch, k=3, shift=0.7):
    """The views, the model, and its warnings that classes may be gone."""
    rng = np.random.default_rng(2)
    views, _ = gaussian(sizes, [200, 80], 10, rng)
    # As in a real assay, each view also has a few factors of its own.
    views = [x + rng.normal(size=(len(x), 3)) @ rng.normal(0, 0.2, (3, x.shape[1])) for x in views]
    names, codes = np.unique(batch, return_inverse=True)
    views = [x + rng.normal(0, shift, (len(names), x.shape[1]))[codes] for x in views]
    model = ICER(k, **TINY).fit(views, batch=batch)
    return views, model, [text for text in model.warnings_ if "may have removed classes" in text]


def test_a_batch_that_is_the_class_is_named_by_the_fit_and_by_a_loaded_model(tmp_path):
    batch = np.repeat(["north", "south"], 50)
    views, model, [warning] = fit([50, 50], batch, k=2, shift=0)
    assert "batches 'north' and 'south'" in warning
    model.save(tmp_path / "model")
    assert ICER.load(tmp_path / "model").verdict(views, batch=batch).startswith(warning)


def test_only_the_batch_that_holds_a_class_of_its_own_is_named():
    _, _, [warning] = fit([40] * 4, ["a", "b"] * 60 + ["c"] * 40)
    assert "moved batch 'c' by" in warning


@pytest.mark.parametrize(("n_batches", "k"), [(3, 3), (3, 6), (20, 3)])
def test_an_ordinary_batch_effect_brings_no_alarm(n_batches, k):
    assert fit([40] * 3, np.random.default_rng(0).integers(n_batches, size=120), k)[2] == []


def test_small_plates_that_each_hold_one_class_are_named():
    _, _, [warning] = fit([40] * 3, np.arange(120) // 5, shift=0)
    assert "more by" in warning


@pytest.mark.slow
def test_a_covariate_that_is_the_class_is_named_beside_a_batch():
    rng = np.random.default_rng(3)
    views, labels = gaussian([40, 40], [100, 40], 10, rng)
    plate = np.arange(80) % 2
    views = [x + rng.normal(0, 0.7, (2, x.shape[1]))[plate] for x in views]
    model = ICER(2, **TINY).fit(views, batch={"plate": plate}, covariates={"dose": labels})
    warnings = [text for text in model.warnings_ if "may have removed classes" in text]
    assert any("effect of 'dose'" in text for text in warnings)
