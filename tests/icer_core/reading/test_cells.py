"""Single cells: AnnData and MuData in memory and in files, and what Cell Ranger writes."""

import gzip
import warnings
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

from icer_core import InputError, LimitError, read_dataset
from icer_core.data.matching import Layout, match_views
from icer_core.inputs import as_dataset
from tests.icer_core.reading.support import (
    as_new,
    assert_refused,
    assert_views,
    layout_of,
    normal,
    says,
    sizes,
)

with warnings.catch_warnings(action="ignore"):
    anndata, mudata = pytest.importorskip("anndata"), pytest.importorskip("mudata")
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")

COUNTS = np.random.default_rng(0).poisson(2, (6, 5)).astype(np.float32)
GENES = ["A1", "B2", "C3", "CD4", "CD8"]
TYPES = ["Gene Expression"] * 3 + ["Antibody Capture"] * 2
BARCODES = [f"AACCGGTT{a}{b}-1" for a in "ACG" for b in "AC"]


def cells(start=0, features=GENES):
    obs = pd.DataFrame({"donor": [*"uuuvvv"]}, [f"c{start + i}" for i in range(6)])
    data = anndata.AnnData(sparse.csr_matrix(COUNTS), obs, pd.DataFrame(index=features))
    data.layers["scaled"], data.obsm["X_pca"] = COUNTS / 2, normal(6, 2)
    return data


def both(start=0):
    return mudata.MuData({"rna": cells(start), "adt": cells(start + 1, [*"vwxyz"])})


@pytest.fixture(params=["memory", "file"])
def given(request):
    def give(data, name="view_0"):
        if request.param == "memory":
            return data
        data.write(path := f"{name}.{'h5mu' if hasattr(data, 'mod') else 'h5ad'}")
        return path

    return give


@pytest.mark.parametrize(
    ("layer", "values"), [(None, COUNTS), ("scaled", COUNTS / 2), ("X_pca", normal(6, 2))]
)
def test_a_layer_is_picked_and_remembered(given, layer, values):
    dataset = as_dataset(given(cells()), None, layer=layer)
    assert_views(dataset, values)
    assert (dataset.sample_ids[0], dataset.annotations) == ("c0", {"donor": [*"uuuvvv"]})
    fitted = layout_of(dataset)
    new = as_dataset(given(cells(9), "new"), None, fitted)
    assert_views(match_views(new, False, fitted), values)


def test_a_layer_may_be_picked_for_one_modality(given):
    dataset = as_dataset(given(both()), None, layer={"adt": "scaled"})
    assert (sizes(dataset), dataset.n_samples) == ([("rna", 5, 6), ("adt", 5, 6)], 7)
    np.testing.assert_array_equal(dataset.observed[1], COUNTS / 2)
    assert dataset.read_with["layers"] == {"adt": "layers/scaled"}


@pytest.mark.parametrize(
    ("layer", "phrase"),
    [("raw", "No view has"), ("rna=raw", "'scaled'"), ("atac=scaled", "not in the files")],
)
def test_a_layer_that_is_not_there_is_refused(given, layer, phrase):
    with pytest.raises(InputError, match=phrase):
        as_dataset(given(both()), None, layer=layer)


def test_new_cells_without_the_models_layer_are_refused():
    fitted, new = layout_of(as_dataset(cells(), None, layer="scaled")), cells()
    del new.layers["scaled"]
    with pytest.raises(InputError, match="no layers/scaled"):
        as_dataset(new, None, fitted)


def test_a_mudata_keeps_its_own_order_and_takes_a_mask_in_it():
    data = mudata.MuData({"rna": cells(3), "adt": cells(0, [*"vwxyz"])})[::-1]
    mask = np.column_stack([data.obsm[name].ravel() for name in data.mod])
    mask[4, 0] = False
    dataset = as_dataset(data, mask)
    assert dataset.sample_ids == list(data.obs_names)
    np.testing.assert_array_equal(dataset.mask, mask)


def test_several_runs_stack_by_modality(given):
    runs = [given(both(0), "run1"), given(both(10), "run2")]
    dataset = as_dataset(runs, None)
    assert sizes(dataset) == [("rna", 5, 12), ("adt", 5, 12)]
    batches = dataset.annotations["file"]
    assert pd.Series(batches).value_counts().tolist() == [7, 7]
    assert dataset.batch_from == []
    fitted = layout_of(replace(dataset, batch_from=["file"]))
    assert set(as_dataset(runs[1], None, fitted).annotations["file"]) == {batches[7]}
    assert as_dataset(given(both(20), "run3"), None, fitted).annotations["file"][0] not in batches


def test_a_dict_names_its_views_and_may_hold_data_frames():
    clinic = pd.DataFrame({"sex": [*"fm"]}, ["c1", "c0"])
    dataset = as_dataset({"rna": cells(), "clinic": clinic}, None, view_kinds="clinic=mixed")
    assert sizes(dataset) == [("rna", 5, 6), ("clinic", 2, 2)]


def write_mtx(folder, prefix="", types=TYPES, barcodes=BARCODES):
    Path(folder).mkdir(parents=True, exist_ok=True)
    with gzip.open(Path(folder, f"{prefix}matrix.mtx.gz"), "wb") as file:
        io.mmwrite(file, sparse.coo_array(COUNTS.T.astype(int)))
    Path(folder, f"{prefix}barcodes.tsv").write_text("\n".join(barcodes))
    rows = (f"ID{name}\t{name}\t{kind}\n" for name, kind in zip(GENES, types, strict=True))
    Path(folder, f"{prefix}features.tsv.gz").write_bytes(gzip.compress("".join(rows).encode()))
    return folder


def write_h5(old=False):
    with h5py.File("cite.h5", "w") as root:
        group, matrix = root.create_group("mm10" if old else "matrix"), sparse.csr_array(COUNTS)
        group.update({key: getattr(matrix, key) for key in ("data", "indices", "indptr")})
        texts = {"genes": GENES, "gene_names": GENES}
        if not old:
            texts = {"features/id": GENES, "features/name": GENES, "features/feature_type": TYPES}
        group.update({k: np.array(x, "S") for k, x in (texts | {"barcodes": BARCODES}).items()})
        group["shape"] = COUNTS.T.shape
    return "cite.h5"


def write_h5ad():
    var = pd.DataFrame({"feature_types": TYPES}, GENES)
    anndata.AnnData(COUNTS, pd.DataFrame(index=BARCODES), var).write("cite.h5ad")
    return "cite.h5ad"


@pytest.mark.parametrize(
    "write", [write_h5, write_h5ad, lambda: write_mtx("run"), lambda: write_mtx("run", "GSM1_")]
)
def test_each_type_of_feature_is_a_view(write):
    dataset = read_dataset(write())
    assert (dataset.view_names, dataset.sample_ids) == (TYPES[2:4], BARCODES)
    assert dataset.feature_names == [GENES[:3], GENES[3:]]
    assert_views(dataset, COUNTS[:, :3], COUNTS[:, 3:])


ENSEMBL = [f"ENSG{j:011d}" for j in range(5)]
# The matrix, whether it has a row per cell, and the lines of the files beside it
COUNTERS = {
    "kallisto": (
        "c_x_genes.mtx",
        True,
        {
            "c_x_genes.barcodes.txt": BARCODES,
            "c_x_genes.genes.txt": GENES,
            "c_x_genes.genes.names.txt": ENSEMBL,
        },
    ),
    "alevin": ("q.mtx", True, {"q_rows.txt": BARCODES, "q_cols.txt": ENSEMBL}),
    "Expression Atlas": ("e.mtx", False, {"e.mtx_rows": ENSEMBL, "e.mtx_cols": BARCODES}),
    "GEO": ("G1_raw.mtx", False, {"G1_barcodes.tsv": BARCODES, "G1_genes.tsv": ENSEMBL}),
    "Parse": (
        "count_matrix.mtx",
        True,
        {
            "cell_metadata.csv": [f"{name},all" for name in ["bc_wells", *BARCODES]],
            "all_genes.csv": [f"id,{name},hg38" for name in ["gene_name", *ENSEMBL]],
        },
    ),
}


@pytest.mark.parametrize("tool", COUNTERS)
def test_a_matrix_finds_its_names_as_other_counters_write_them(tool):
    matrix, by_cell, lists = COUNTERS[tool]
    io.mmwrite(matrix, sparse.coo_array(COUNTS if by_cell else COUNTS.T))
    for name, lines in lists.items():
        Path(name).write_text("\n".join(lines))
    dataset = read_dataset(matrix, *lists)
    assert (dataset.sample_ids, dataset.feature_names) == (BARCODES, [ENSEMBL])
    assert_views(dataset, COUNTS)


def test_the_unmapped_reads_of_a_matrix_are_set_aside():
    Path(write_mtx("run"), "features.tsv.gz").write_text("\n".join([*GENES[:4], "unmapped"]))
    assert_views(read_dataset("run"), COUNTS[:, :4])


def test_older_files_and_loom_are_one_view():
    with h5py.File("old.loom", "w") as root:
        root.update({"matrix": COUNTS.T, "row_attrs/Gene": GENES, "col_attrs/CellID": BARCODES})
    for path in (write_h5(old=True), "old.loom"):
        assert_views(read_dataset(path), COUNTS)


def test_the_folders_of_two_runs_are_stacked():
    others = [name.replace("AA", "TT") for name in BARCODES[1:]]
    runs = (
        write_mtx("a/outs/filtered"),
        write_mtx("b/outs/filtered", barcodes=[BARCODES[0], *others]),
    )
    assert_refused(runs, "stack=yes")
    dataset = read_dataset(*runs, stack="yes")
    assert (dataset.view_names, dataset.annotations["file"]) == (TYPES[2:4], [*"aaaaaabbbbbb"])
    assert dataset.sample_ids[6:8] == [f"{BARCODES[0]}_b", others[0]]


def test_a_matrix_needs_its_own_names_and_keeps_to_the_limit():
    assert_refused(write_mtx("run"), "matrix.mtx.gz", error=LimitError, max_bytes=300)
    assert_refused(write_mtx("run", barcodes=BARCODES[2:]), "4 barcodes")
    Path("run/barcodes.tsv").unlink()
    assert_refused("run", "barcodes")


def test_an_assay_in_obsm_is_a_view_and_anything_unclear_is_named(given):
    data = cells()
    data.obsm["protein_expression"] = pd.DataFrame(COUNTS[:, :2], data.obs_names, ["p", "q"])
    data.obsm["scores"] = normal(6, 3)
    dataset = read_dataset(given(data))
    assert_views(dataset, COUNTS, COUNTS[:, :2])
    assert says(dataset.warnings, "'scores'", "keep=view_0=scores")
    assert [item["name"] for item in dataset.set_aside] == ["X_pca", "scores"]
    assert len(read_dataset(given(data), keep="view_0=scores").view_names) == 3
    released = Layout(["view_0"], [5], [GENES], {}, [], {})
    assert_views(as_new(released, given(data)), COUNTS)


def test_a_model_of_the_unsplit_matrix_gets_it_whole():
    released = Layout(["old name"], [5], [GENES], {}, [], {})
    assert_views(match_views(read_dataset(write_h5ad()), False, released), COUNTS)
    assert_views(as_new(released, "cite.h5ad"), COUNTS)


def test_features_with_no_type_are_not_lost():
    var = pd.DataFrame({"feature_types": [*TYPES[:4], None]}, GENES)
    anndata.AnnData(COUNTS, pd.DataFrame(index=BARCODES), var).write("cite.h5ad")
    assert read_dataset("cite.h5ad").feature_names == [GENES[:3], ["CD4"], ["CD8"]]
