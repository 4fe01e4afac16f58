"""What a fitted estimator says beyond the labels."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import roc_auc_score

from harness.generated import TINY, gaussian_views
from icer_core import ICER, IcerWarning, InputError
from icer_core.data.validation import build_dataset
from icer_core.options import Options
from icer_core.result.in_memory import fit_result

NAMES = ["rna", "protein", "imaging"]


def as_frames(views, mask):
    ids = [f"p{i}" for i in range(len(mask))]
    return {
        name: pd.DataFrame(view, ids, [f"{name}{j}" for j in range(view.shape[1])])[seen]
        for name, view, seen in zip(NAMES, views, mask.T, strict=True)
    }


@pytest.fixture(scope="module")
def study():
    """Three clusters. One feature marks a cluster, and another has its own units."""
    views, mask, truth = gaussian_views(n=300, spread=0.6)
    views[0][:, 0] = 9 * (truth == 1) + np.random.default_rng(1).normal(size=len(truth))
    views[1][:, 2] = 1000 * views[1][:, 2] + 5000
    frames = as_frames(views, mask)
    model = ICER(3, device="cpu", **TINY).fit(frames)
    order = [int(name[1:]) for name in model.sample_ids_]
    return model, frames, [view[order] for view in views], mask[order], truth[order]


def test_confidence_ranks_errors_and_falls_with_fewer_views():
    views, mask, truth = gaussian_views(n=900, spread=1.7, rate=0.4)
    model = ICER(3, device="cpu", **TINY).fit(views, mask=mask)
    meant = pd.crosstab(model.labels_, truth).idxmax(axis=1)
    assert roc_auc_score(meant[model.labels_] == truth, model.confidence_) > 0.8
    assert pd.Series(model.confidence_).groupby(mask.sum(axis=1)).mean().is_monotonic_increasing


def test_one_row_of_one_file_gets_its_label(study, tmp_path):
    model, frames, *_ = study
    row = frames["rna"].iloc[:1, ::-1].rename_axis("patient")
    row.to_csv(tmp_path / "next month.csv")
    answer = model.predict_frame(tmp_path / "next month.csv")
    assert answer.index.tolist() == row.index.tolist()
    assert answer.label.item() == model.predict_frame(frames).label[row.index].item()


@pytest.mark.parametrize("as_files", [False, True])
def test_each_view_may_hold_other_new_samples(study, tmp_path, as_files):
    model, frames, *_ = study
    new = {"rna": frames["rna"].iloc[:1], "protein": frames["protein"].iloc[-1:]}
    alone = pd.concat(model.predict_frame({name: row}) for name, row in new.items())
    if as_files:
        for name, row in new.items():
            row.to_csv(tmp_path / f"{name}.csv")
        new = [tmp_path / f"{name}.csv" for name in new]
    with pytest.warns(IcerWarning, match="are in another view"):
        pd.testing.assert_frame_equal(model.predict_frame(new), alone, atol=1e-4)


def test_new_samples_bring_their_own_warnings(study):
    model, frames, *_ = study
    with pytest.warns(IcerWarning, match="empty cells"):
        model.predict({"rna": frames["rna"].assign(rna1=np.nan)})
    with pytest.warns(IcerWarning, match="'rna'.*same units"):
        model.predict({"rna": 1000 * frames["rna"]})


def test_numbered_columns_in_another_order_are_put_back():
    frames = [pd.DataFrame(view) for view in gaussian_views(rate=0)[0]]
    model = ICER(3, device="cpu", **TINY).fit(frames)
    np.testing.assert_array_equal(model.predict([x.iloc[:, ::-1] for x in frames]), model.labels_)


def test_an_empty_cell_is_imputed_from_the_samples_cluster(study):
    model, frames, *_ = study
    with pytest.warns(IcerWarning, match="empty cells"):
        filled = model.impute(frames | {"rna": frames["rna"].assign(rna0=np.nan)})["rna"]
    true = frames["rna"].rna0
    assert (filled.rna0[true.index] - true).std() < true.std() / 2


def test_a_drift_shows_although_each_sample_has_its_own_date(study):
    model = study[0]
    dates = pd.date_range("2020", periods=300)[model.labels_.argsort().argsort()]
    found = model.associations({"in turn": dates, "mixed": dates.sort_values()})
    assert found.annotation.tolist() == ["in turn", "mixed"]
    assert found.strength.tolist() == pytest.approx([1, 0], abs=0.2)


def test_a_question_that_has_no_answer_is_explained(study):
    model, frames, *_ = study
    with pytest.raises(InputError, match="at least 3 samples"):
        model.stability({"rna": frames["rna"].iloc[:1]})
    with pytest.raises(InputError, match="top is -1"):
        model.markers(frames, top=-1)
    with pytest.raises(InputError, match="'x' has shape"):
        model.associations({"x": np.ones((300, 2))})


def test_the_findings_stay_finite_at_the_ends_of_float32():
    first, second = gaussian_views(n_views=2, rate=0)[0]
    dataset = build_dataset([abs(first) * 3e37, second * 1e-40])
    findings = fit_result(dataset, Options(n_clusters=3, **TINY), "cpu").findings()
    assert json.dumps(findings, allow_nan=False)
    assert min(view["share"] for view in findings["contributions"]) > 0.1


def test_what_does_not_match_is_named(study):
    model, frames, *_ = study
    with pytest.warns(IcerWarning, match="lacks 1 of the model's features: 'rna3'"):
        model.predict({"rna": frames["rna"].drop(columns="rna3")})
    with pytest.raises(InputError, match="no view 'dna'"):
        model.predict({"dna": np.ones((2, 8))})
    with pytest.raises(InputError, match="features of view 'rna' were read as sample IDs"):
        model.predict({"rna": frames["rna"].iloc[:1].T})


def test_markers_name_the_feature_with_its_effect(study):
    model, frames, _, _, truth = study
    markers = model.markers(frames, top=2)
    top = markers.loc[markers.effect.idxmax()]
    assert (top["view"], top.feature) == ("rna", "rna0")
    assert top.cluster == model.labels_[truth == 1][0]
    assert (top.effect, top["mean"], top.others_mean) == pytest.approx((9, 9, 0), abs=1.2)


def test_a_few_values_cannot_inflate_a_markers_effect(study):
    model, frames, *_ = study
    labels = model.predict_frame(frames).label[frames["rna"].index]
    rare = pd.Series(np.nan, labels.index)
    rare[labels.index[labels == 0][:4]] = [5.0, 5.01, 4.99, 5.02]
    rare[labels.index[labels == 1][:6]] = [1.0, 1.01, 0.99, 1.02, 1.0, 0.98]
    given = {**frames, "rna": frames["rna"].assign(rna7=rare)}
    with pytest.warns(IcerWarning, match="empty cells"):
        markers = model.markers(given).set_index(["cluster", "feature"])
    marker = markers.loc[0, "rna7"]
    assert (marker.n_values, marker.others_n_values) == (4, 6)
    assert 0 < marker.effect < 2


def test_a_weak_views_share_is_the_same_in_training_samples_as_in_new_ones():
    views, _, _ = gaussian_views(n=1200, n_views=2, k=4, width=30, rate=0, spread=1.5)
    views[1] += 6 * np.random.default_rng(1).normal(size=views[1].shape)
    old, new = ([view[rows] for view in views] for rows in (slice(600), slice(600, None)))
    model = ICER(4, device="cpu").fit(old)
    trained, fresh = (model.sample_contributions(x).view_1.mean() for x in (old, new))
    assert trained == pytest.approx(fresh, abs=0.06)
    assert fresh < 0.3


def test_a_samples_shares_go_to_the_views_that_it_has(study):
    model, frames, _, mask, _ = study
    shares = model.sample_contributions(frames)
    assert shares.columns.tolist() == NAMES
    assert shares.sum(axis=1).to_numpy() == pytest.approx(1, abs=1e-5)
    assert not shares.to_numpy()[~mask].any()


def test_a_batch_effect_shows(study):
    model, *_, truth = study
    age = np.random.default_rng(0).normal(60, 9, len(truth))
    table = pd.DataFrame({"batch": np.array([*"abc"])[truth], "age": age}, model.sample_ids_)
    strength = model.associations(table[::-1]).set_index("annotation").strength
    assert strength["batch"] > 0.9
    assert strength["age"] < 0.2


def test_imputation_keeps_what_was_given_and_beats_the_mean_in_its_units(study):
    model, frames, views, mask, _ = study
    filled, truth, seen = model.impute(frames)["protein"].to_numpy(), views[1], mask[:, 1]
    np.testing.assert_allclose(filled[seen], truth[seen], rtol=1e-6)
    error = np.abs(filled - truth)[~seen].mean()
    assert error < 0.9 * np.abs(truth[seen].mean(axis=0) - truth)[~seen].mean()
    assert all(view["error"] < view["mean_error"] for view in model.imputation_errors_)


def test_imputing_noise_brings_a_warning():
    views, mask, _ = gaussian_views(n=300)
    views[2] = np.random.default_rng(1).normal(size=(300, 8))
    mask[:, 0] |= ~mask[:, 1]
    frames = as_frames(views, mask)
    with pytest.warns(IcerWarning):
        model = ICER(3, device="cpu", **TINY).fit(frames)
    with pytest.warns(IcerWarning, match="'imaging'.* mean"):
        model.impute(frames)


@pytest.mark.filterwarnings("ignore::icer_core.IcerWarning")
@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize(("n", "n_views"), [(4, 2), (60, 1), (60, 3)])
def test_every_answer_is_finite_for_small_and_sparse_data(preset, n, n_views):
    views, mask, _ = gaussian_views(n=n, n_views=n_views, k=2, rate=0.3 * (n_views > 1))
    views[0] = sparse.csr_array(np.maximum(views[0], 0))
    model = ICER(2, preset=preset, device="cpu", **TINY).fit(views, mask=mask)
    methods = model.predict_frame, model.project, model.sample_contributions, model.stability
    methods += (model.outliers,)
    answers = [method(views, mask=mask) for method in methods]
    answers += [*model.impute(views, mask=mask).values(), model.markers(views, mask=mask).effect]
    assert all(np.isfinite(answer.to_numpy(float)).all() for answer in answers)
