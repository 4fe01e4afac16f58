"""``ICER.edit`` gives a whole estimator. The edits themselves are tested beside the model."""

import warnings

import anndata
import numpy as np
import pandas as pd
import pytest

from harness.generated import TINY
from icer_core import ICER, InputError

IDS = pd.Index([f"cell-{i}" for i in range(121)], name="sample_id")
TYPES = np.arange(121) % 4


def table(seed):
    rng = np.random.default_rng(seed)
    values = 12 * np.eye(4, 5)[TYPES] + rng.normal(size=(len(IDS), 5))
    values[-1] = np.nan  # the last sample has no view
    return pd.DataFrame(values, IDS, [f"f{seed}{j}" for j in range(5)])


VIEWS = {"rna": table(0), "adt": table(1)}
pytestmark = pytest.mark.filterwarnings("ignore:.*no view:icer_core.IcerWarning")


@pytest.fixture(scope="module")
def parent():
    return ICER("auto", max_clusters=5, device="cpu", **TINY).fit(VIEWS)


@pytest.fixture(scope="module")
def child(parent):
    return parent.edit(VIEWS, merge=[[0, 1]], drop=[2], names={0: "=T, naive", 3: "NK"})


def test_a_child_has_its_steps_and_its_parent_stays_as_it_was(parent, child):
    assert child.labels_.tolist() == np.array([0, 0, -1, 1, -1])[parent.labels_].tolist()
    assert (child.parent_, len(child.edits_), child.count_choice_) == (parent, 1, None)
    assert (parent.parent_, parent.edits_, parent.cluster_names_) == (None, [], [None] * 4)
    assert child.compare(parent)["cross_table"] == [[30, 30, 0, 0], [0, 0, 0, 30]]


def test_dropped_samples_are_told_apart_from_those_with_no_view(parent, child):
    frame = child.predict_frame(VIEWS)
    assert [*frame.columns] == ["label", "confidence", "name", "dropped"]
    assert frame.dropped.tolist() == (parent.labels_ == 2).tolist()
    verdict = child.verdict(VIEWS)
    assert "leaves out 1 of the 121 samples" in verdict
    assert "An edit dropped 30 of the 121 samples" in verdict

    cells = child.annotate(anndata.AnnData(obs=pd.DataFrame(index=IDS[:-1])), VIEWS)
    assert cells.obs.icer_dropped.tolist() == frame.dropped[:-1].tolist()
    assert np.isfinite(cells.obsm["X_icer_map"]).all()
    assert "icer_dropped" not in parent.annotate(cells, VIEWS).obs


def test_names_alone_need_no_samples_and_reach_the_tables(child):
    named = child.edit(names={1: "B"})
    assert (named.cluster_names_, child.cluster_names_) == (["=T, naive", "B"], ["=T, naive", "NK"])
    assert [step["words"] for step in named.edits_][1:] == ["Named 1 (B)."]
    assert {*named.markers(VIEWS)["name"]} == {"=T, naive", "B"}
    assert "cluster 1 (B)" in named.characteristics({"type": TYPES.astype(str)}).columns
    with pytest.raises(InputError, match="clusters are 0 to 1"):
        child.edit(names={2: "B"})


def test_an_edit_takes_the_fitted_samples_in_any_order_and_no_others(parent):
    backward = {name: view[::-1] for name, view in VIEWS.items()}
    coarse = parent.edit(backward, resolution=3)
    assert coarse.labels_.tolist() == parent.resolutions_[3][::-1].tolist()
    with pytest.raises(InputError, match="only 50 of them"):
        parent.edit({name: view[:50] for name, view in VIEWS.items()}, drop=[0])
    with pytest.raises(InputError, match="120 samples have 'adt', but 0 of these"):
        parent.edit({"rna": VIEWS["rna"]}, drop=[0])
    with pytest.raises(InputError, match="Only names need no samples"):
        parent.edit(drop=[0])


def test_a_loaded_model_too_is_edited_only_on_the_data_that_it_fitted(parent, tmp_path):
    parent.save(tmp_path / "model")
    loaded = ICER.load(tmp_path / "model")
    assert loaded.edit(VIEWS, resolution=3).labels_.tolist() == parent.resolutions_[3].tolist()
    for views, phrase in (
        ({name: view[:50] for name, view in VIEWS.items()}, "121 samples .* but got 50"),
        ({"rna": VIEWS["rna"]}, "120 samples have 'adt'"),
        ({**VIEWS, "rna": VIEWS["rna"].iloc[:, :4]}, "features of 'rna' are lacking"),
    ):
        with pytest.raises(InputError, match=phrase), warnings.catch_warnings(action="ignore"):
            loaded.edit(views, drop=[0])


@pytest.mark.filterwarnings("ignore::icer_core.IcerWarning")
def test_an_edit_needs_what_the_fit_corrected_for():
    plate = {"plate": np.arange(121) // 61}
    model = ICER(4, **TINY).fit(VIEWS, batch=plate)
    assert model.edit(VIEWS, batch=plate, drop=[0]).n_clusters_ == 3
    with pytest.raises(InputError, match="corrected for 'plate'"):
        model.edit(VIEWS, drop=[0])
