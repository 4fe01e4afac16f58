import numpy as np
import pytest

from harness.generated import TINY
from icer_core import ICER

pytestmark = pytest.mark.filterwarnings("ignore::icer_core.IcerWarning")
GROUPS = np.arange(150) % 2


def two_groups(seed=0):
    """In each of two views, the first four features are real, and the other 16 are noise."""
    rng = np.random.default_rng(seed)
    signal = np.outer(GROUPS, 3.0 * (np.arange(20) < 4))
    return {name: signal + rng.normal(size=signal.shape) for name in "ab"}


def rates(table):
    real = table.feature.astype(int) < 4
    return (table.p_value[~real] < 0.05).mean(), (table.p_value[real] < 0.05).mean()


def test_two_groups_cut_into_five_give_small_p_values_to_real_features_only():
    views, mask = two_groups(), np.column_stack([np.ones(150), np.arange(150) < 130])
    table = ICER(5, **TINY).fit(views, mask=mask).differential(views, mask=mask)
    noise, real = rates(table)
    assert noise <= 0.07 < 0.8 < real
    assert table.n_tested.max() == 130  # the others have no view but the one that is tested


@pytest.mark.slow
@pytest.mark.parametrize("case", ["batches", "known labels", "edits"])
def test_a_refit_owes_nothing_to_the_view_that_it_leaves_out(case):
    """The view's first feature is noise, and yet decides the known labels and the split."""
    views, given = two_groups(), {}
    views["a"][:, 4:8] = 3 * np.sign(views["a"][:, [4]]) + views["a"][:, 4:8] / 4
    if case == "batches":
        given["batch"] = np.arange(150) // 50
        views = {name: x + given["batch"][:, None] for name, x in views.items()}
    known = {"known_labels": 2 * GROUPS + (views["a"][:, 4] > 0)} if case == "known labels" else {}
    model = ICER(2 if case == "edits" else 4, **TINY).fit(views, **given, **known)
    if case == "edits":
        model = model.edit(views, split={0: 2, 1: 2}).edit(views, merge=[[0, 1]])
    table = model.differential(views, **given, **known).query("view == 'a'")
    own = table[table.feature == "4"]
    assert own.statistic.abs().max() > 5
    assert not (own.p_value < 0.01).any()
    assert (table[table.feature == "0"].q_value < 0.01).sum() >= 2


@pytest.mark.slow
def test_the_parts_of_a_split_have_p_values_and_dropped_samples_no_part():
    rng, parts = np.random.default_rng(0), np.arange(200) % 4
    centres = np.array([[9, 0, 0], [-9, 0, 0], [0, 9, 2], [0, 9, -2]]).repeat(4, axis=1)
    views = {name: centres[parts] + rng.normal(size=(200, 12)) for name in "ab"}
    model = ICER(3, **TINY).fit(views)
    child = model.edit(views, split={int(model.labels_[2]): 2}, drop=[int(model.labels_[0])])
    table = child.differential(views, cluster=child.labels_[2], against=child.labels_[3])
    assert {*table.feature[table.q_value < 1e-6]} == {"8", "9", "10", "11"}
    assert child.differential(views).n_tested.max() == 150
    assert child.ablation(views).changed.max() < 0.1
