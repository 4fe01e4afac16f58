import numpy as np
import pytest

from harness.generated import TINY, gaussian_views
from icer_core import ICER

pytestmark = pytest.mark.filterwarnings("ignore::icer_core.IcerWarning")


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_only_the_view_that_alone_splits_a_group_is_needed(preset):
    rng, kind = np.random.default_rng(0), np.arange(480) % 4
    views = {
        name: 5 * np.eye(4, 6)[known] + rng.normal(size=(480, 6))
        for name, known in (("fine", kind), ("coarse", kind // 2))
    }
    mask = np.ones((480, 2), bool)
    mask[:48, 1] = False
    model = ICER(4, preset=preset, **TINY).fit(views, mask=mask)
    table = model.ablation(views, mask=mask)
    assert table.index.tolist() == ["fine", "coarse"]
    assert table.changed["fine"] > 0.3
    assert table.changed["coarse"] < table.changed_by_chance["coarse"] + 0.1
    assert table.unlabelled.tolist() == pytest.approx([0.1, 0])


def test_a_view_that_was_left_out_changes_nothing_and_the_only_one_in_use_has_no_figure():
    views, _, _ = gaussian_views(n=480, n_views=2, rate=0)
    table = ICER(3, view_weights={"view_1": 0}, **TINY).fit(views).ablation(views)
    np.testing.assert_allclose(table, [[np.nan, np.nan, 1], [0, 0, 0]], atol=0.01)


def test_known_labels_do_not_hide_that_a_view_is_needed():
    rng, kind = np.random.default_rng(0), np.arange(480) % 4
    views = {
        name: 5 * np.eye(4, 6)[known] + rng.normal(size=(480, 6))
        for name, known in (("fine", kind), ("coarse", kind // 2))
    }
    table = ICER(4, **TINY).fit(views, known_labels=kind).ablation(views)
    assert table.changed["fine"] > 0.35
    assert table.changed["coarse"] < 0.05
