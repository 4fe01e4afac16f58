import io
from dataclasses import replace
from xml.etree import ElementTree

import anndata
import mudata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from harness.generated import TINY
from icer_core import ICER, IcerWarning, InputError
from tests.support.cohort import clinic
from tests.support.live import SAMPLE_IDS, frames

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")  # mudata's, of its next version
CLINIC = clinic(SAMPLE_IDS)
VIEWS = {"$r_na$": frames()["rna"], "_a/b": frames()["@protein"]}


@pytest.fixture(scope="module")
def model():
    known = ["$T$ <cell>", "_B", None] * 3 + [None] * 51
    return ICER(3, device="cpu", **TINY).fit(VIEWS, known_labels=known)


def texts_in(figure):
    figure.savefig(file := io.BytesIO(), format="svg")
    return {*ElementTree.fromstring(file.getvalue()).itertext()}


def test_survival_takes_series_by_id_or_arrays_in_order(model):
    shuffled = CLINIC[::-1]
    by_id = model.survival(shuffled.OS_MONTHS, shuffled.OS_STATUS, shuffled[["age"]])
    died = (CLINIC.OS_STATUS == "1:DECEASED").to_numpy()
    in_order = model.survival(CLINIC.OS_MONTHS.tolist(), died, CLINIC.age.to_numpy())
    assert by_id["p_value"] == in_order["p_value"] < 1e-3
    assert by_id["hazard_ratios"] == in_order["hazard_ratios"]
    with pytest.raises(InputError, match="has 59 values"):
        model.survival(CLINIC.OS_MONTHS, died[1:])


def test_a_survival_time_gets_a_hint_beside_the_plain_test(model):
    with pytest.warns(IcerWarning, match=r"'OS_MONTHS' and 'OS_STATUS' to survival\("):
        found = model.associations(CLINIC)
    assert sorted(found.annotation) == sorted(CLINIC)


def test_the_figures_show_the_answers_with_names_as_text(model):
    title = f"{model.labels_[0]} ($T$ <cell>)"
    curves = model.plot_survival(CLINIC.OS_MONTHS, CLINIC.OS_STATUS)
    assert {f"Cluster {title}", "Number at risk"} < texts_in(curves)
    first = model.survival(CLINIC.OS_MONTHS, CLINIC.OS_STATUS)["curves"][0]
    assert curves.axes[0].lines[0].get_ydata().tolist() == [1, *first["survival"]]

    heat_map = model.plot_heat_map(VIEWS, CLINIC[["stage"]])
    assert {*VIEWS, title, "late", "<b>\ufffd[2J", "not measured"} < texts_in(heat_map)
    drawn = model.plot_map(VIEWS, CLINIC.stage.replace("late", "_late"))
    assert {"stage", "early", "_late"} < texts_in(drawn)
    np.testing.assert_allclose(drawn.axes[0].collections[0].get_offsets(), model.project(VIEWS))
    shares = model.plot_shares()
    assert [bar.get_width() for bar in shares.axes[0].patches] == model.contributions_.tolist()


def test_annotate_writes_into_a_mudata_and_its_modalities_by_id(model):
    data = mudata.MuData({"rna": anndata.AnnData(frames()["rna"][::-1])})
    assert model.annotate(data, VIEWS) is data
    for part in (data, data["rna"]):
        assert part.obs.icer_cluster.astype(int).tolist() == model.labels_[::-1].tolist()
        assert part.obs.icer_name["s3"] == "$T$ <cell>"
        np.testing.assert_array_equal(part.obsm["X_icer"][::-1], model.transform(VIEWS))
    with pytest.raises(InputError, match="obs_names are 'x'"):
        model.annotate(anndata.AnnData(obs=pd.DataFrame(index=["x"])), VIEWS)


def test_sparse_views_and_names_that_hdf5_would_misread_are_saved(model, tmp_path):
    dataset = model._result(VIEWS, None, None, None).dataset
    observed = [sparse.csr_array(dataset.observed[0]), dataset.observed[1]]
    annotations = {"mg/l": np.arange(60.0), "_index": ["a\0", None] * 30, "none": [None] * 60}
    dataset = replace(dataset, observed=observed, annotations=annotations)
    for name, read in (("a.h5ad", anndata.read_h5ad), ("a.h5mu", mudata.read_h5mu)):
        model.save_annotated(dataset, tmp_path / name)
        obs = read(tmp_path / name).obs
        assert (obs["mg_l"].tolist(), obs["has__a_b"].sum()) == ([*range(60)], 57)
    expected = pd.concat(VIEWS, axis=1).fillna(0)
    np.testing.assert_allclose(anndata.read_h5ad(tmp_path / "a.h5ad").X.toarray(), expected, 1e-6)
