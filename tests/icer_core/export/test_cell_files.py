"""An annotated file holds all that the user's AnnData or MuData held."""

import zipfile

import anndata
import mudata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from harness.generated import TINY
from icer_core import ICER, IcerWarning, InputError
from tests.support.cells import assert_whole, rich_cells
from tests.support.live import SAMPLE_IDS, frames

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")  # mudata's, of its next version
VIEWS = {"rna": frames()["rna"], "adt": frames()["@protein"]}


@pytest.fixture(scope="module")
def model():
    return ICER(3, device="cpu", **TINY).fit(VIEWS)


@pytest.fixture
def both(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = mudata.MuData({name: rich_cells(table[::-1]) for name, table in VIEWS.items()})
    data.obs["consented"] = np.arange(60) % 2 == 0
    data.obsm["X_joint"], data.uns["study"] = np.arange(120.0).reshape(60, 2), "A"
    data.write("both.h5mu")
    for name, part in data.mod.items():
        part.write_h5ad(f"{name}.h5ad")
    return mudata.read_h5mu("both.h5mu")


def assert_labelled(data, model):
    labels = pd.Series(model.labels_, SAMPLE_IDS)
    assert data.obs.icer_cluster.astype(int).tolist() == labels[data.obs_names].tolist()
    assert data.obsm["X_icer_map"].shape == (data.n_obs, 2)


def test_an_h5ad_comes_back_whole_from_a_file_a_zip_and_memory(model, both):
    with zipfile.ZipFile("packed.zip", "w") as archive:
        archive.write("rna.h5ad")
    backed = anndata.read_h5ad("rna.h5ad", backed="r")
    for i, given in enumerate(("rna.h5ad", "packed.zip", both["rna"], backed)):
        model.save_annotated(given, f"{i}.h5ad")
        assert_whole(found := anndata.read_h5ad(f"{i}.h5ad"), both["rna"])
        assert_labelled(found, model)
    assert "icer_cluster" not in both["rna"].obs


@pytest.mark.parametrize("given", ["both.h5mu", "memory", ["rna.h5ad", "adt.h5ad"]])
def test_an_h5mu_has_each_modality_whole(model, both, given):
    model.save_annotated(both if given == "memory" else given, "new.h5mu")
    assert_labelled(found := mudata.read_h5mu("new.h5mu"), model)
    for name, part in both.mod.items():
        assert_whole(found[name], part)
        assert_labelled(found[name], model)
    if isinstance(given, str):
        pd.testing.assert_frame_equal(found.obs[both.obs.columns], both.obs)
        assert (found.uns["study"], found.obsm["X_joint"][1, 0]) == ("A", 2)


def test_an_h5ad_of_a_mudata_has_the_modalities_side_by_side_with_all_their_entries(model, both):
    model.save_annotated("both.h5mu", "new.h5ad")
    assert_labelled(found := anndata.read_h5ad("new.h5ad"), model)
    assert found.obs_names.tolist() == both.obs_names.tolist()
    assert (found.obs.consented.dtype, found.uns["study"]) == (bool, "A")
    assert found.obs["adt:passed"].dtype == "boolean"
    np.testing.assert_array_equal(found.obsm["X_joint"], both.obsm["X_joint"])
    for name, part in both.mod.items():
        own = found[part.obs_names, found.var["view"] == name]
        np.testing.assert_array_equal(own.X, part.X)
        np.testing.assert_array_equal(own.raw[:, part.var_names].X, part.raw.X)
        np.testing.assert_array_equal(own.obsm[f"{name}:X_pca"], part.obsm["X_pca"])
        assert (own.layers["counts"] != part.layers["counts"]).nnz == 0
        assert (own.obsp[f"{name}:distances"] != part.obsp["distances"]).nnz == 0
        assert own.var.variable.tolist() == part.var.variable.tolist()


@pytest.mark.filterwarnings("ignore::icer_core.IcerWarning")  # that the files were stacked
@pytest.mark.parametrize("in_memory", [False, True])
def test_stacked_runs_with_the_same_barcodes_each_get_their_own_labels(model, both, in_memory):
    barcodes = [f"AAACCTGAGAAAC{a}{b}{c}-1" for a in "AC" for b in "ACGT" for c in "ACGT"][:30]
    runs = [rich_cells(VIEWS["rna"][i : i + 30].set_axis(barcodes)) for i in (0, 29)]
    runs[1].uns["run"], runs[1].obs["doublet"] = 2, True
    runs[0].obs["lane"], runs[1].obs["lane"] = 1, "two"
    for i, run in enumerate(runs):
        run.write_h5ad(f"rna_{i}.h5ad")
    model.save_annotated(runs if in_memory else ["rna_0.h5ad", "rna_1.h5ad"], "new.h5ad")
    found = anndata.read_h5ad("new.h5ad")
    expected = [*model.labels_[:30], *model.labels_[29:59]]
    assert found.obs.icer_cluster.astype(int).tolist() == expected
    assert found.obs_names.is_unique
    assert found.obs.lane.tolist() == ["1"] * 30 + ["two"] * 30
    assert (found.obs.passed.dtype, found.obs.doublet.dtype) == (bool, "boolean")
    assert (found.obs["file"].nunique(), found.uns["run"], found.raw.shape) == (2, 2, (60, 4))
    assert (found.layers["counts"] != sparse.vstack([r.layers["counts"] for r in runs])).nnz == 0
    pd.testing.assert_frame_equal(found.var, runs[0].var)
    assert (found[30:].obsp["distances"] != runs[1].obsp["distances"]).nnz == 0


def test_tables_beside_an_h5ad_are_added_and_a_sample_map_leaves_its_ids(model, both):
    rna = both["rna"].copy()
    rna.obs_names = [f"tube{i}" for i in range(60)]
    rna.write_h5ad("rna.h5ad")
    ids = both["rna"].obs_names
    pd.DataFrame({"sample_id": ids, "rna": rna.obs_names}).to_csv("map.csv", index=False)
    VIEWS["adt"].to_csv("adt.csv")
    pd.DataFrame({"site": ["x", "y", None] * 20}, SAMPLE_IDS).to_csv("clinic.csv")
    for name in ("new.h5ad", "new.h5mu"):
        model.save_annotated(
            ["adt.csv", "rna.h5ad"], name, sample_map="map.csv", annotations="clinic.csv"
        )
    assert_whole(found := anndata.read_h5ad("new.h5ad"), rna)
    assert found.obs.icer_cluster.astype(int).tolist() == model.labels_[::-1].tolist()
    assert found.obs.site.tolist()[1:3] == ["y", "x"]
    np.testing.assert_allclose(found.obsm["adt"], VIEWS["adt"].reindex(ids), rtol=1e-6)
    assert_labelled(modalities := mudata.read_h5mu("new.h5mu"), model)
    assert {name: part.n_obs for name, part in modalities.mod.items()} == {"rna": 60, "adt": 57}


def test_a_view_that_no_sample_has_is_a_gap(model, tmp_path):
    for name in ("new.h5ad", "new.h5mu"):
        model.save_annotated({"rna": VIEWS["rna"]}, tmp_path / name)
    assert np.isnan(anndata.read_h5ad(tmp_path / "new.h5ad").X[:, 4:]).all()
    assert_labelled(mudata.read_h5mu(tmp_path / "new.h5mu"), model)


def test_an_earlier_fits_keys_are_replaced_together_or_kept_under_another_key(model, both):
    model.annotate(rna := both["rna"]).obs["icer_name"] = "of another fit"
    rna.write_h5ad("rna.h5ad")
    with pytest.warns(IcerWarning, match="has icer_cluster already"):
        model.save_annotated("rna.h5ad", "replaced.h5ad")
    assert "icer_name" not in anndata.read_h5ad("replaced.h5ad").obs
    model.save_annotated("rna.h5ad", "kept.h5ad", key="second")
    assert_whole(anndata.read_h5ad("kept.h5ad"), rna)
    assert "icer_name" not in model.annotate(rna).obs


def test_an_input_or_a_users_file_is_never_the_output(model, both):
    backed = anndata.read_h5ad("rna.h5ad", backed="r")
    for given in ("rna.h5ad", backed, "."):
        with pytest.raises(InputError, match="is an input"):
            model.save_annotated(given, "rna.h5ad")
    with pytest.raises(InputError, match="not replaced"):
        model.save_annotated(VIEWS, "rna.h5ad")


def test_a_subset_is_annotated_or_refused_with_the_remedy(model, both):
    backed = anndata.read_h5ad("rna.h5ad", backed="r")
    for subset, remedy in ((both[:30], r"\.copy\(\)"), (backed[:30], r"\.to_memory\(\)")):
        with pytest.raises(InputError, match=remedy):
            model.annotate(subset)
    for whole in (both[:30].copy(), backed[:30].to_memory(), backed):
        assert_labelled(model.annotate(whole), model)
    with pytest.warns(anndata.ImplicitModificationWarning):
        assert_labelled(model.annotate(both["rna"][:30]), model)
    model.save_annotated(both[:30], "subset.h5mu")
    assert_labelled(mudata.read_h5mu("subset.h5mu")["adt"], model)
    model.save_annotated(anndata.read_h5ad("rna.h5ad", backed="r")[:30], "subset.h5ad")
    assert_labelled(anndata.read_h5ad("subset.h5ad"), model)
