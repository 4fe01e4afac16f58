"""A random data set, written in each format, reads back as itself."""

import gzip
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

from icer_core import InputError, LimitError, read_dataset
from tests.icer_core.reading.support import cell, full, save_to_mat

ID_STYLES = ("{:03d}", "TCGA-{}", "1{:03d}", "é {}", "{}E1", '=A"{}",b', "p;{}")


@dataclass
class Study:
    rng: np.random.Generator
    views: dict[str, np.ndarray]
    mask: np.ndarray
    labels: np.ndarray
    ids: list[str]

    def coin(self):
        return bool(self.rng.integers(2))

    def frames(self):
        """Each view with only its own samples, in an order of its own."""
        for v, (name, values) in enumerate(self.views.items()):
            columns = [f"{name}-{j}" for j in range(values.shape[1])]
            frame = pd.DataFrame(values, self.ids, columns)[self.mask[:, v]]
            yield name, frame.sample(frac=1, random_state=self.rng)

    def label_table(self):
        table = pd.DataFrame({"sample": self.ids, "class": self.labels})
        table.sample(frac=1, random_state=self.rng).to_csv("labels.csv", index=False)
        return "labels.csv"

    def filled(self):
        """The views with noise in their masked rows."""
        return {
            k: np.where(np.isnan(x), self.rng.normal(size=x.shape), x)
            for k, x in self.views.items()
        }


def random_study(seed):
    rng = np.random.default_rng(seed)
    n_samples, n_views = int(rng.integers(15, 40)), int(rng.integers(2, 5))
    mask = rng.random((n_samples, n_views)) < 0.7
    mask[np.arange(n_samples), rng.integers(n_views, size=n_samples)] = True
    mask[0] = True
    views = {}
    for v, width in enumerate(rng.choice([2, 3, 5, 6, 9, 60], n_views, replace=False)):
        values = rng.normal(size=(n_samples, width)) * 10.0 ** rng.integers(-3, 4)
        values = rng.poisson(3, values.shape) + 1.0 if rng.random() < 0.3 else values
        views[f"assay{v + 8}"] = np.where(mask[:, [v]], values, np.nan)
    ids = [ID_STYLES[seed % len(ID_STYLES)].format(i + 7) for i in rng.permutation(n_samples)]
    return Study(rng, views, mask, rng.integers(1, 4, n_samples), ids)


def as_npz(study):
    save = np.savez_compressed if study.coin() else np.savez
    mask = study.mask.T if study.coin() else study.mask.astype(int)
    arrays = study.views if study.coin() else {**study.filled(), "mask": mask}
    save("study.npz", **arrays, labels=study.labels, sample_ids=study.ids)
    return ["study.npz"]


def as_npy(study):
    for name, values in {**study.views, "y": study.labels}.items():
        np.save(name, values.T if study.coin() else values)
    return [f"{name}.npy" for name in (*study.views, "y")]


def as_sparse_npz(study):
    for name, values in study.views.items():
        kind = study.rng.choice([sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
        sparse.save_npz(name, kind(np.nan_to_num(values)))
    np.savez("rest", mask=study.mask, labels=study.labels)
    return [f"{name}.npz" for name in (*study.views, "rest")]


def matlab_variables(study):
    masked = study.coin()
    views = study.filled() if masked else study.views
    if study.coin():
        views = {name: values.T for name, values in views.items()}
    if study.coin():
        views = {name: sparse.csc_array(values) for name, values in views.items()}
    variables = {"X": cell(*views.values())} if study.coin() else dict(views)
    variables[str(study.rng.choice(["Y", "gt", "truth", "gnd"]))] = study.labels[:, None] * 1.0
    return variables | ({"ind": study.mask * 1.0} if masked else {})


def as_matlab_5(study):
    io.savemat("study.mat", matlab_variables(study), do_compression=study.coin())
    return ["study.mat"]


def as_matlab_73(study):
    save_to_mat("study.mat", matlab_variables(study), version="v7.3")
    return ["study.mat"]


def as_text_tables(study):
    paths = []
    for name, frame in study.frames():
        sep, decimal = [(",", "."), (";", ","), ("\t", "."), ("\t", ",")][study.rng.integers(4)]
        turned = study.coin()
        corner = [False, "", "gene" if turned else "sample_id"][study.rng.integers(3)]
        paths.append(f"{name}.{'tsv' if sep == chr(9) else 'csv'}{'.gz' * study.coin()}")
        (frame.T if turned else frame).to_csv(
            paths[-1],
            sep=sep,
            decimal=decimal,
            index_label=corner,
            lineterminator="\r\n" if study.coin() else "\n",
            encoding="utf-8-sig" if study.coin() else "utf-8",
        )
    return [*paths, study.label_table()]


def as_tables_without_ids(study):
    header, missing = study.coin(), "NA" if study.coin() else ""
    for name, values in study.views.items():
        frame = pd.DataFrame(values + 0.0).add_prefix("f")
        frame.to_csv(f"{name}.csv", index=False, header=header, na_rep=missing)
    np.savetxt("labels.txt", study.labels, fmt="%d")
    return [*(f"{name}.csv" for name in study.views), "labels.txt"]


def as_parquet(study):
    paths = []
    for name, frame in study.frames():
        frame = frame.reset_index(names="patient") if study.coin() else frame
        content = frame.to_parquet()
        paths.append(Path(f"{name}.parquet{'.gz' * study.coin()}"))
        paths[-1].write_bytes(gzip.compress(content) if paths[-1].suffix == ".gz" else content)
    return [*paths, study.label_table()]


def as_workbook(study):
    with pd.ExcelWriter("study.xlsx", engine="openpyxl") as book:
        for name, frame in study.frames():
            start = dict(
                zip(("startrow", "startcol"), study.rng.integers(3, size=2).tolist(), strict=True)
            )
            (frame.T if study.coin() else frame).to_excel(book, sheet_name=name, **start)
        pd.DataFrame({"label": study.labels}, study.ids).to_excel(book, sheet_name="labels")
        for row in (row for sheet in book.book for row in sheet):
            for entry in (entry for entry in row if entry.data_type == "f"):
                entry.data_type = "s"
    return ["study.xlsx"]


def as_long_table(study):
    pieces = [
        frame.reset_index(names="sample").melt("sample", var_name="feature").assign(view=name)
        for name, frame in study.frames()
    ]
    pd.concat(pieces).to_csv("long.csv", index=study.coin())
    return ["long.csv", study.label_table()]


def modalities(study):
    anndata = pytest.importorskip("anndata")
    anndata.settings.allow_write_nullable_strings = True  # the strings of pandas 3
    for name, frame in study.frames():
        data = anndata.AnnData(frame)
        data.X = sparse.csr_matrix(data.X) if study.coin() else data.X
        data.obs["label"] = pd.Series(study.labels, study.ids)
        yield name, data


def as_h5ad(study):
    for name, data in modalities(study):
        data.write_h5ad(f"{name}.h5ad")
    return [f"{name}.h5ad" for name in study.views]


def as_h5mu(study):
    pytest.importorskip("mudata").MuData(dict(modalities(study))).write("study.h5mu")
    return ["study.h5mu"]


WRITERS = {
    as_npz: 12,
    as_npy: 8,
    as_sparse_npz: 6,
    as_matlab_5: 20,
    as_matlab_73: 12,
    as_text_tables: 35,
    as_tables_without_ids: 12,
    as_parquet: 7,
    as_workbook: 7,
    as_long_table: 7,
    as_h5ad: 3,
    as_h5mu: 3,
}


@pytest.mark.parametrize(("write", "seed"), [(w, s) for w, n in WRITERS.items() for s in range(n)])
def test_a_data_set_reads_back_as_it_was_written(write, seed):
    study = random_study(seed)
    with warnings.catch_warnings(action="ignore"):
        paths = write(study)
    dataset = read_dataset(*paths)

    has_ids = write not in (as_npy, as_sparse_npz, as_matlab_5, as_matlab_73, as_tables_without_ids)
    assert (dataset.sample_ids is not None) == has_ids
    order = [study.ids.index(i) for i in dataset.sample_ids] if has_ids else range(len(study.ids))
    assert sorted(order) == list(range(len(study.ids)))
    assert dataset.view_names in (
        list(study.views),
        [f"X_{v + 1}" for v in range(len(study.views))],
    )
    for v, (name, values) in enumerate(study.views.items()):
        np.testing.assert_array_equal(full(dataset, v), values[order].astype(np.float32))
        if has_ids and write is not as_npz:
            assert dataset.feature_names[v] == [f"{name}-{j}" for j in range(values.shape[1])]
    assert [int(dataset.class_names[k]) for k in dataset.labels] == study.labels[order].tolist()
    assert not dataset.warnings or write is as_tables_without_ids


@pytest.mark.parametrize(
    "write", [as_npz, as_npy, as_sparse_npz, as_parquet, as_workbook, as_text_tables]
)
def test_a_damaged_file_reads_or_is_an_input_error(write):
    study = random_study(1)
    path, *others = write(study)
    content = Path(path).read_bytes()
    n_refused = 0
    for attempt in range(24):
        damaged = np.frombuffer(content, np.uint8).copy()
        damaged[study.rng.integers(len(content), size=3)] = study.rng.integers(256, size=3)
        Path(path).write_bytes(damaged[: len(content) // 2 if attempt % 4 == 0 else None].tobytes())
        try:
            read_dataset(path, *others, max_bytes=2**24)
        except InputError:
            n_refused += 1
    assert n_refused >= 6


@pytest.mark.parametrize("write", WRITERS)
def test_every_format_heeds_the_size_limit(write):
    study = random_study(2)
    with warnings.catch_warnings(action="ignore"):
        paths = write(study)
    with pytest.raises(LimitError, match="the limit is 500"):
        read_dataset(*paths, max_bytes=500)
    assert read_dataset(*paths, max_bytes=2**20).n_samples == len(study.ids)
