import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from harness.generated import TINY
from icer_core import ICER, IcerWarning, InputError, read_dataset
from icer_core.evidence.reproduction import _shuffle_columns
from icer_core.options import Options
from icer_core.reports.cohorts import ALONE, TOO_FEW, CohortOptions
from icer_core.result.cohort import cohort_options
from tests.support.cohort import SURVIVAL, clinic

TYPES = np.arange(90) % 3
CENTRES = np.random.default_rng(0).normal(0, 1.5, (2, 3, 20))


def cohort(seed, types=TYPES):
    rng, ids = np.random.default_rng(seed), [f"c{seed}-{i}" for i in range(len(types))]
    return {
        name: pd.DataFrame(own[types] + rng.normal(size=(len(types), 20)), ids).add_prefix(name)
        for name, own in zip(("rna", "protein"), CENTRES, strict=True)
    }


@pytest.fixture(scope="module")
def model():
    return ICER(3, **TINY).fit(cohort(1))


@pytest.fixture(scope="module")
def applied(model):
    return model.apply(cohort(2))


def test_a_cohort_gets_the_labels_of_predict_and_its_clusters_reproduce(model, applied):
    predicted = model.predict_frame(cohort(2))
    assert np.array_equal(applied.labels_, predicted.label)
    assert np.array_equal(applied.confidence_, predicted.confidence)
    assert applied.sample_ids_ == [*predicted.index]
    assert applied.reproduction_.reproduces.all()
    assert (applied.reproduction_.in_group_proportion == 1).all()
    assert model.reproduction_ is None
    assert model.sample_ids_[0] == "c1-0"


@pytest.mark.filterwarnings("ignore::icer_core.IcerWarning")  # they are unlike the fit's samples
def test_the_in_group_proportion_counts_nearest_neighbours(model):
    rna = cohort(3)["rna"] / 4 + np.random.default_rng(0).normal(0, 0.9, (90, 20))
    applied = model.apply({"rna": rna})
    points = model._result({"rna": rna}, None, None, None).prepared.observed[0]
    points = points - points.mean(axis=0)
    distances = cdist(points, points, "cosine") + np.diag([np.inf] * 90)
    agrees = pd.Series(applied.labels_[distances.argmin(axis=1)] == applied.labels_)
    expected = agrees.groupby(applied.labels_).mean()
    assert expected.min() < 0.9
    np.testing.assert_allclose(applied.reproduction_.in_group_proportion, expected)


def test_a_cohort_may_lack_views_and_features(model, applied):
    with pytest.warns(IcerWarning, match="lacks 8"):
        partial = model.apply({"rna": cohort(2)["rna"].iloc[:, 8:]})
    assert (partial.labels_ == applied.labels_).mean() > 0.95
    assert partial.reproduction_.reproduces.all()
    assert "given rna (12 features, 90 samples)." in partial.manifest_["methods"]


def test_a_cohort_of_one_subtype_stays_that_subtype(model):
    one = model.apply(cohort(4, np.zeros(30, int)))
    assert set(one.labels_) == {model.labels_[0]}
    assert sorted(one.reproduction_.note) == [ALONE, TOO_FEW, TOO_FEW]
    assert "new batch" not in one.manifest_["methods"]


@pytest.mark.filterwarnings("ignore::icer_core.IcerWarning")  # they are unlike the fit's samples
@pytest.mark.parametrize("shuffle", ["values", "names"])
def test_shuffled_features_do_not_reproduce(model, shuffle):
    rng, views = np.random.default_rng(0), cohort(5)
    for view in views.values():
        values = view.to_numpy()
        view[:] = (
            rng.permuted(values, axis=0) if shuffle == "values" else rng.permutation(values, 1)
        )
    tested = model.apply(views).reproduction_.reproduces.dropna()
    assert len(tested) > 1
    assert not tested.any()


def test_subtypes_that_differ_only_in_their_overall_level_reproduce():
    first, second = (
        [TYPES[:, None] + np.random.default_rng(seed).normal(size=(90, 40))] for seed in (0, 1)
    )
    model = ICER(3, view_depths="none", **TINY).fit(first)
    assert model.apply(second).reproduction_.reproduces.all()


def test_a_sparse_view_is_shuffled_within_its_batches():
    rows, batches = sparse.random_array((40, 30), density=0.3, rng=0).tocsr(), np.arange(40) % 2
    shuffled = _shuffle_columns(rows, batches, np.random.default_rng(0)).toarray()
    for own in (batches == 0, batches == 1):
        assert np.array_equal(np.sort(shuffled[own], axis=0), np.sort(rows.toarray()[own], axis=0))
    assert (shuffled != rows.toarray()).mean() > 0.3


def test_an_applied_model_answers_about_its_cohort_with_no_refit(applied):
    table = clinic(applied.sample_ids_)
    assert applied.survival(table.OS_MONTHS, table.OS_STATUS)["p_value"] < 1e-3
    assert "Clusters 0, 1 and 2 reproduce" in applied.verdict(cohort(2))
    assert applied.differential(cohort(2)).p_value.notna().all()
    for refitting in (applied.stability, applied.ablation):
        with pytest.raises(InputError, match="with no training"):
            refitting(cohort(2))
    with pytest.raises(InputError, match="only its names"):
        applied.edit(cohort(2), drop=[0])
    assert applied.edit(names={0: "T"}).reproduction_.name[0] == "T"


def test_an_edited_and_named_model_can_be_applied(model):
    edited = model.edit(cohort(1), drop=[0], names={1: "T"})
    applied = edited.apply(cohort(2))
    assert np.array_equal(applied.labels_, edited.predict(cohort(2)))
    assert applied.reproduction_[["size", "reproduces"]].to_numpy().tolist() == [[30, True]] * 2
    with pytest.raises(InputError, match="None of these samples gets a cluster"):
        edited.apply(cohort(4, np.full(6, TYPES[model.labels_ == 0][0])))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::icer_core.IcerWarning")  # that the split is unstable
def test_the_parts_of_a_split_through_noise_do_not_reproduce(model):
    found = model.edit(cohort(1), split={0: 2}).apply(cohort(2)).reproduction_
    assert found.reproduces.tolist() == [False, True, True, False]
    assert found.nearest[0] == 3


def test_the_survival_columns_are_the_fits_as_far_as_the_cohort_has_them(tmp_path):
    fitted = Options.parse({"n_clusters": 3, **SURVIVAL, "survival_covariates_from": "age,grade"})
    rna, table = cohort(2)["rna"].rename_axis("sample_id"), clinic(cohort(2)["rna"].index)
    rna.to_csv(tmp_path / "rna.csv")

    def options(table, **given):
        table.to_csv(tmp_path / "clinic.csv")
        dataset = read_dataset(tmp_path / "rna.csv", annotations=tmp_path / "clinic.csv")
        return cohort_options(fitted, dataset, CohortOptions.parse(given))

    assert options(table).survival_covariates_from == ["age"]
    other = table.rename(columns={"OS_MONTHS": "months"})
    assert options(other).survival_event_from is None
    assert options(other, survival_time_from="months").survival_event_from == "OS_STATUS"
    with pytest.raises(InputError, match="days"):
        options(other, survival_time_from="days")
