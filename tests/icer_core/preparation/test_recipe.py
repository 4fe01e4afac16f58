import numpy as np
import pytest
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from harness.generated import TINY
from harness.measured import CASES, CLASSES, N_SAMPLES, reads
from icer_core import ICER, InputError
from icer_core.data.validation import build_dataset
from icer_core.options import Options
from icer_core.preparation.depth import fit_depth
from icer_core.preparation.preparing import prepare_views
from icer_core.preparation.recipe import describe_view

pytestmark = pytest.mark.filterwarnings("ignore::icer_core.IcerWarning")


def drawn(title):
    return CASES[title].draw(np.random.default_rng(1)).astype(np.float32)


def prepared(rows, **options):
    dataset = build_dataset([rows], np.ones((rows.shape[0], 1), bool))
    return prepare_views(dataset, Options.parse({"n_clusters": 3, **options}), None)[0]


@pytest.mark.parametrize("title", CASES)
def test_the_recipe_leaves_the_classes_as_the_plainest_grouping(title):
    found = prepared(drawn(title))
    recipe = found.preparations[0].recipe
    assert (recipe["depth"], recipe["gaps"], recipe["gap_mark"]) == CASES[title][1:]
    labels = KMeans(3, n_init=4, random_state=0).fit_predict(found.observed[0][:, :4])
    assert adjusted_rand_score(CLASSES, labels) > 0.85


@pytest.mark.parametrize("width", [12, 99, 101])
@pytest.mark.parametrize("factor", [1, 0.37])
def test_depth_is_found_at_any_width_and_in_numbers_that_are_not_whole(width, factor):
    rng = np.random.default_rng(width)
    depths = rng.lognormal(0, 0.7, (N_SAMPLES, 1))
    rows = (factor * reads(rng, width, depths, n_markers=width // 4)).astype(np.float32)
    levels = prepared(rows).preparations[0].units.depth.levels(rows)
    assert np.corrcoef(levels[:, 0], np.log(depths[:, 0]))[0, 1] > 0.9


def test_neither_a_huge_feature_nor_gaps_move_a_samples_level():
    rows = drawn("estimated counts")
    depth = prepared(rows).preparations[0].units.depth
    changed = rows.copy()
    changed[:, :3] = 1e8
    changed[:, 400:] = np.nan
    assert abs(depth.levels(changed) - depth.levels(rows)).max() < 0.1


def test_a_wide_views_level_is_found_with_or_without_its_most_abundant_features():
    rng = np.random.default_rng(0)
    depths = rng.lognormal(0, 0.5, (N_SAMPLES, 1))
    rows = reads(rng, 2600, depths).astype(np.float32)
    depth = fit_depth(rows, 1.0)
    rare = np.where(rows.mean(axis=0) < np.quantile(rows.mean(axis=0), 0.2), rows, np.nan)
    for given in (rows, rare):
        assert (depth.levels(given) - np.log(depths)).std() < 0.1


def test_a_sparse_table_of_mutations_keeps_a_load_that_parts_its_samples():
    rng = np.random.default_rng(0)
    rates = rng.lognormal(0, 0.7, 400) * np.where(CLASSES == 0, 0.15, 0.03)[:, None]
    assert describe_view((rng.random(rates.shape) < rates).astype(np.float32))["depth"] == "none"
    assert describe_view((rng.random(rates.shape) < 0.05).astype(np.float32))["depth"] == "totals"


def test_the_recipe_is_the_same_in_any_order_and_container():
    rng, rows = np.random.default_rng(0), np.tile(drawn("raw intensities with zeros"), (8, 3))
    rows *= rng.lognormal(0, 0.05, rows.shape).astype(np.float32)
    shuffled = rng.permutation(rng.permutation(rows), axis=1)
    assert describe_view(sparse.csr_array(shuffled)) == describe_view(rows)


def test_the_words_say_each_step():
    steps = describe_view(drawn("raw intensities with zeros"))["words"].split("; ")
    assert steps[:4] == [
        "counts or other amounts",
        "0 taken as a gap",
        "size factors by the ratios to a typical sample",
        "logs",
    ]
    assert steps[4].endswith("% of values taken as below detection")


@pytest.mark.parametrize(
    ("option", "step", "value"),
    [
        ("view_transforms", "transform", "roots"),
        ("view_depths", "depth", "totals"),
        ("view_depths", "depth", "none"),
        ("view_gaps", "gaps", "mean"),
        ("view_gap_marks", "gap_mark", "none"),
    ],
)
def test_a_user_overrules_one_step_of_one_view_or_of_all(option, step, value):
    rows = drawn("raw intensities with zeros")[:, :150]
    plain = prepared(rows).observed[0]
    one, every = (prepared(rows, **{option: wish}) for wish in (f"view_0={value}", value))
    assert one.preparations[0].recipe[step] == (None if step == "gap_mark" else value)
    assert np.isfinite(one.observed[0]).all()
    assert not np.allclose(one.observed[0], plain, atol=0.01)
    np.testing.assert_array_equal(one.observed[0], every.observed[0])


def test_logs_of_negative_values_are_refused():
    with pytest.raises(InputError, match=r"view_transforms .* 'view_0', .* negative"):
        ICER(3, view_transforms="logs").fit([drawn("-999 among ratios")])


@pytest.fixture(scope="module")
def intensities():
    rows = drawn("raw intensities with zeros")
    return rows, ICER(3, **TINY).fit([rows])


def test_a_stored_model_replays_its_recipe_on_each_sample_alone(intensities, tmp_path):
    rows, model = intensities
    model.save(tmp_path / "model")
    loaded = ICER.load(tmp_path / "model")
    assert loaded.view_contributions_[0]["recipe"] == describe_view(rows)
    np.testing.assert_allclose(loaded.transform([rows[:1]]), model.transform([rows])[:1], atol=1e-4)
    np.testing.assert_array_equal(loaded.predict([rows / 20]), model.labels_)


def test_a_value_below_detection_is_imputed_as_low_and_the_rest_stay(intensities):
    rows, model = intensities
    filled = model.impute([rows])["view_0"].to_numpy()
    np.testing.assert_array_equal(filled[rows > 0], rows[rows > 0])
    assert filled.min() > 0
    assert np.median(filled[rows == 0]) < np.quantile(rows[rows > 0], 0.05)
