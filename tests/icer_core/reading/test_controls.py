"""The control features of spatial assays are not clustered."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

from icer_core import InputError, read_dataset
from icer_core.data.canonical import load_dataset, save_dataset
from icer_core.data.matching import Layout, match_views
from icer_core.inputs import as_dataset
from tests.icer_core.reading.support import as_new, assert_views, layout_of, says
from tests.icer_core.reading.test_cells import BARCODES, anndata

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")

GENES = ["EPCAM", "NEGR1", "BANK1"]
XENIUM = {
    **dict.fromkeys(GENES, "Gene Expression"),
    "NegControlProbe_00042": "Negative Control Probe",
    "NegControlCodeword_0500": "Negative Control Codeword",
    "UnassignedCodeword_0003": "Unassigned Codeword",
    "DeprecatedCodeword_0321": "Deprecated Codeword",
    "Intergenic_Region_1000": "Genomic Control",
    "BLANK_0006": "Blank Codeword",
}
TYPES = list(dict.fromkeys(XENIUM.values()))
COUNTS = np.random.default_rng(0).poisson(2, (6, len(XENIUM))).astype(np.float32)
BY_TYPE = [COUNTS[:, :3], *np.hsplit(COUNTS[:, 3:], 6)]


def in_memory(barcodes=BARCODES):
    var = pd.DataFrame({"feature_types": XENIUM})
    return anndata.AnnData(sparse.csr_matrix(COUNTS), pd.DataFrame(index=barcodes), var)


def as_h5ad():
    in_memory().write("run.h5ad")
    return "run.h5ad"


def as_h5():
    with h5py.File("run.h5", "w") as root:
        group, matrix = root.create_group("matrix"), sparse.csr_array(COUNTS)
        group.update({key: getattr(matrix, key) for key in ("data", "indices", "indptr")})
        texts = {"features/id": XENIUM, "features/name": XENIUM, "barcodes": BARCODES}
        texts["features/feature_type"] = XENIUM.values()
        group.update({key: np.array(list(own), "S") for key, own in texts.items()})
        group["shape"] = COUNTS.T.shape
    return "run.h5"


def as_mtx():
    Path("run").mkdir(exist_ok=True)
    io.mmwrite("run/matrix.mtx", sparse.coo_array(COUNTS.T))
    Path("run/barcodes.tsv").write_text("\n".join(BARCODES))
    Path("run/features.tsv").write_text("".join(f"{f}\t{f}\t{t}\n" for f, t in XENIUM.items()))
    return "run"


FORMS = [in_memory, as_h5ad, as_h5, as_mtx]


@pytest.mark.parametrize("give", FORMS)
def test_types_of_controls_are_set_aside_and_can_be_kept(give):
    dataset = read_dataset(give())
    assert_views(dataset, COUNTS[:, :3])
    assert [item["name"] for item in dataset.set_aside] == TYPES[1:]
    assert (dataset.annotations, dataset.warnings) == ({}, ())
    assert_views(as_new(layout_of(dataset), give()), COUNTS[:, :3])
    assert_views(read_dataset(give(), keep="controls"), *BY_TYPE)
    assert read_dataset(give(), keep=TYPES[1]).view_names == TYPES[:2]
    assert read_dataset(give(), views=TYPES[:2]).view_names == TYPES[:2]


@pytest.mark.parametrize("give", FORMS)
def test_a_model_that_has_the_controls_still_gets_them(give):
    split = layout_of(read_dataset(give(), keep="controls"))
    whole = Layout(["cells"], [len(XENIUM)], [list(XENIUM)], {}, [], {})
    for fitted, views in ((split, BY_TYPE), (whole, [COUNTS])):
        assert_views(as_new(fitted, give()), *views)
        if give is not in_memory:  # whose files are read again
            assert_views(match_views(read_dataset(give()), False, fitted), *views)


def test_the_controls_of_stacked_runs_stay_with_their_cells():
    runs = {"a": in_memory(), "b": in_memory(BARCODES[::-1])}
    kept = read_dataset(runs, stack="yes", keep="controls")
    matched = as_new(layout_of(kept), runs, stack="yes")
    assert_views(matched, *(np.vstack([view, view]) for view in BY_TYPE))


def test_a_stored_data_set_without_a_models_controls_is_refused(tmp_path):
    fitted = layout_of(read_dataset(as_h5ad(), keep="controls"))
    save_dataset(read_dataset(as_h5ad()), tmp_path / "stored")
    with pytest.raises(InputError, match="keep=run=Negative Control Probe"):
        match_views(load_dataset(tmp_path / "stored"), False, fitted)


@pytest.mark.parametrize(
    "controls",
    [["Blank-1", "Blank-27"], ["NegPrb3", "FalseCode7"], ["Negative1", "SystemControl12"]],
)
def test_controls_without_a_type_are_known_by_their_names(controls):
    frame = pd.DataFrame(COUNTS[:, :5], BARCODES, [*GENES, *controls])
    frame.to_csv("cell_by_gene.csv", index_label="cell")
    for given in (anndata.AnnData(frame), "cell_by_gene.csv"):
        dataset = read_dataset(given)
        assert dataset.feature_names == [GENES]
        assert [item["name"] for item in dataset.set_aside] == controls
        assert says(dataset.notes, "keep=controls")
        assert read_dataset(given, keep=controls[1]).feature_names == [[*GENES, controls[1]]]
        fitted = layout_of(read_dataset(given, keep="controls"))
        assert_views(as_new(fitted, given), frame)
    assert_views(match_views(dataset, False, fitted), frame)
    frame[::-1].to_csv(given, index_label="cell")  # a file that has changed is not read again
    with pytest.raises(InputError, match=f"keep=cell_by_gene={controls[0]}"):
        match_views(dataset, False, fitted)


def test_a_model_that_knows_features_by_their_place_gets_them_all():
    frame = pd.DataFrame(COUNTS[:, :4], BARCODES, [*GENES, "Blank-1"])
    fitted = layout_of(as_dataset(frame.to_numpy(), None))
    assert_views(as_new(fitted, anndata.AnnData(frame)), frame)


def test_an_ion_mode_or_a_scale_that_is_called_negative_is_no_control():
    frame = pd.DataFrame(
        COUNTS[:, :4], BARCODES, ["Positive1", "Positive2", "Negative1", "Negative2"]
    )
    frame.to_csv("negative.csv", index_label="cell")
    assert_views(read_dataset("negative.csv"), frame)
    var = pd.DataFrame({"modality": ["positive"] * 2 + ["negative"] * 2}, [*"abcd"])
    assert len(read_dataset(anndata.AnnData(COUNTS[:, :4], var=var)).view_names) == 2
