"""Numbers that stand for a gap, in each kind of view and in new samples."""

import numpy as np
import pytest
from scipy import sparse

from harness.generated import TINY
from harness.measured import CASES
from icer_core import ICER, IcerWarning
from icer_core.data.validation import build_dataset
from icer_core.preparation.inspection import inspect_dataset
from icer_core.preparation.recipe import Wishes, decide_treatment, describe_view
from icer_core.preparation.reduction import fit_preparation
from icer_core.preparation.warnings import about_codes

RNG, CLASSES = np.random.default_rng(0), np.arange(90) % 3
WORDS = RNG.poisson(RNG.gamma(0.3, 0.4, (3, 150))[CLASSES])
VIEWS = {
    "sparse counts": (WORDS, None),
    "sparse 0/1": (WORDS > 0, None),
    "dense text": (WORDS[:, :60], "text"),
    "counts": (RNG.poisson(RNG.lognormal(2, 1, 40) * RNG.lognormal(0, 0.4, (90, 1))), None),
    "0/1": (RNG.random((90, 40)) < 0.3, None),
    "ratios": (RNG.normal(size=(90, 40)), None),
    "mixed": (RNG.normal([60, 25, 1, 0], [10, 4, 0.2, 3e4], (90, 4)), "mixed"),
}


def prepare(rows, **wishes):
    treatment = decide_treatment(rows, Wishes(**wishes))
    return fit_preparation(rows, treatment, np.random.default_rng(0), np.arange(rows.shape[0]))


def marked(rows, mark, share=0.02):
    return np.where(np.random.default_rng(1).random(rows.shape) < share, mark, rows).astype("f4")


@pytest.mark.parametrize("code", [-9999, -999, -99, 9999])
@pytest.mark.parametrize("name", VIEWS)
def test_a_code_is_as_good_as_an_empty_cell(name, code):
    rows, kind = VIEWS[name]
    coded, empty = marked(rows, code, 0.03), marked(rows, np.nan, 0.03)
    found, expected = prepare(coded, kind=kind), prepare(empty, kind=kind)
    assert found.recipe["gap_mark"] == code
    assert found.recipe["words"].replace(f"; {code} taken as a gap", "") == expected.recipe["words"]
    points = found.apply(coded), expected.apply(empty)
    np.testing.assert_allclose(*(x @ x.T for x in points), atol=0.02)
    assert not about_codes(build_dataset([coded]))


@pytest.mark.parametrize("name", [name for name in VIEWS if name != "mixed"])
def test_a_code_that_only_a_new_sample_has_is_a_gap(name):
    rows, kind = VIEWS[name]
    preparation = prepare(rows.astype("f4"), kind=kind)
    assert preparation.recipe["gap_mark"] is None
    coded, empty = (sparse.csr_array(marked(rows[:2], x, 0.1)) for x in (-999, np.nan))
    np.testing.assert_array_equal(preparation.apply(coded), preparation.apply(empty))


def test_a_single_code_and_a_second_one_leave_counts_counts():
    rows = VIEWS["counts"][0].astype("f4")
    rows[0, 0], rows[1:3, 1] = -99, -999
    assert describe_view(rows)["words"].startswith("counts or other amounts; -999 or -99 taken as")


@pytest.mark.parametrize("code", [-999, 999])
def test_a_code_amid_the_values_is_a_gap_if_it_is_far_too_common(code):
    rows = RNG.normal(0, 1500, (90, 40)).round()
    assert describe_view(marked(rows, code))["gap_mark"] == code


def test_a_code_that_counts_reach_by_chance_is_a_value():
    rows = RNG.poisson(RNG.lognormal(6.5, 1, (200, 100))).astype("f4")
    assert (rows == 999).sum() > 2
    assert describe_view(rows)["gap_mark"] is None
    assert not about_codes(build_dataset([rows]))


def test_the_rare_end_of_a_scale_of_steps_is_a_value():
    calls = RNG.choice([-2, -1, 0, 1], (300, 40), p=[0.01, 0.01, 0.97, 0.01])
    for rows in (calls, 3 - calls):
        assert describe_view(rows.astype("f4"))["gap_mark"] is None


def test_a_sensors_ceiling_stays_a_value_with_a_warning():
    rows = np.minimum(RNG.normal(800, 120, (90, 20)), 999)
    inspection = inspect_dataset(build_dataset([rows]))
    assert inspection["previews"][0]["recipe"]["gap_mark"] is None
    [warning] = inspection["warnings"]
    assert "'view_0' holds 999" in warning
    assert "view_gap_marks=view_0=999" in warning


@pytest.mark.filterwarnings("ignore::icer_core.IcerWarning")
def test_a_stored_model_knows_the_codes_and_warns_of_those_that_stay_values(tmp_path):
    rows = RNG.normal(300, 50, (3, 12))[CLASSES] + RNG.normal(0, 5, (90, 12))
    rows[0, 0] = 999
    with pytest.warns(IcerWarning, match="'view_0' holds 999 in 1 of"):
        ICER(3, **TINY).fit([rows]).save(tmp_path / "model")
    model, new = ICER.load(tmp_path / "model"), rows[1:]
    coded, empty = (model.transform([marked(new, x)]) for x in (-9999, np.nan))
    np.testing.assert_array_equal(coded, empty)
    with pytest.warns(IcerWarning, match="'view_0' holds 999 "):
        model.predict([marked(new, 999)])
    with pytest.warns(IcerWarning, match="'view_0' holds 9999 .* takes as gaps"):
        model.predict([marked(new, 9999)])


def test_an_undetected_target_counts_as_more_cycles_than_a_detected_one():
    rows = CASES["Ct values with 40 for undetected"].draw(np.random.default_rng(1)).astype("f4")
    preparation, undetected = prepare(rows), rows == 40
    [block] = preparation.blocks(rows)
    for j in np.flatnonzero(abs(undetected.mean(axis=0) - 0.5) < 0.25):
        values, own = block.values[:, j], undetected[:, j]
        assert values[own].mean() > values[~own].mean()
    faintest = preparation.units.limit.faintest(np.array([[30.0], [33.0]]))
    assert faintest.tolist() == [33]
