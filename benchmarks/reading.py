"""The reader beside each format's own library: ``python -m benchmarks.reading [CASE ...]``.

Exits with 1 if reading takes more than twice the library's time, or grows faster than the data.
With ``--memory`` it compares the peak memory of a wide CSV with that of pandas, on Linux.
"""

import argparse
import gc
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import chdir
from dataclasses import dataclass
from functools import partial
from typing import Any

import anndata
import mudata
import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import io, sparse

from icer_core import read_dataset
from icer_core.reading.formats.matlab import matio

MAX_RATIO = 2
MAX_GROWTH = 15  # for ten times the data: the smaller size fits the processor's cache
N_VIEWS = 3
WIDE_SHAPES = [(300, 10_000), (300, 100_000), (3000, 10_000)]

# Each reader gets a process of its own, and what its imports take is not counted.
PEAK = """
import pathlib, re, sys, time, pandas
from icer_core import read_dataset
read = {"pandas": lambda path: pandas.read_csv(path, index_col=0), "icer": read_dataset}
for own in read.values():
    own("small.csv")
def status(key):
    return int(re.search(key + r":\\s+(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
before, start = status("VmRSS"), time.process_time()
read[sys.argv[1]]("wide.csv")
print(time.process_time() - start, (status("VmHWM") - before) / 1024)
"""


@dataclass(frozen=True)
class Study:
    """Three views, each of which lacks a random fifth of the samples."""

    views: dict[str, np.ndarray]
    mask: np.ndarray

    def frames(self) -> Iterator[tuple[str, pd.DataFrame]]:
        """Each view with only its own samples, in an order of its own."""
        ids = pd.Index([f"P{i:07d}" for i in range(len(self.mask))], name="sample_id")
        for v, (name, values) in enumerate(self.views.items()):
            columns = [f"{name}-{j}" for j in range(values.shape[1])]
            frame = pd.DataFrame(values, ids, columns)[self.mask[:, v]]
            yield name, frame.sample(frac=1, random_state=v)

    def sparse_views(self) -> dict[str, sparse.csr_array]:
        return {name: sparse.csr_array(x * (x > 1.3)) for name, x in self.views.items()}


def make_study(n_samples: int, n_features: int) -> Study:
    rng = np.random.default_rng(0)
    mask = rng.random((n_samples, N_VIEWS)) > 0.2
    mask[:, 0] |= ~mask.any(axis=1)
    shapes = [(n_samples, n_features + v) for v in range(N_VIEWS)]
    return Study({f"assay{v}": rng.normal(size=s).round(5) for v, s in enumerate(shapes)}, mask)


def write_npz(study: Study, save: Callable[..., None] = np.savez) -> list[str]:
    save("study.npz", **study.views, mask=study.mask)
    return ["study.npz"]


def write_npy(study: Study) -> list[str]:
    for v, (name, values) in enumerate(study.views.items()):
        np.save(name, np.where(study.mask[:, [v]], values, np.nan))
    return [f"{name}.npy" for name in study.views]


def write_sparse(study: Study) -> list[str]:
    for name, values in study.sparse_views().items():
        sparse.save_npz(name, values)
    return [f"{name}.npz" for name in study.views]


def write_matlab(study: Study, save: Callable[..., None], dense: bool = True) -> list[str]:
    views = study.views if dense else study.sparse_views()
    save("study.mat", {**views, "mask": study.mask * 1.0})
    return ["study.mat"]


def write_text(study: Study, suffix: str, turned: bool = False, **style: Any) -> list[str]:
    for name, frame in study.frames():
        (frame.T if turned else frame).to_csv(name + suffix, **style)
    return [name + suffix for name in study.views]


def write_long(study: Study) -> list[str]:
    pd.concat(
        frame.reset_index().melt("sample_id", var_name="feature").assign(view=name)
        for name, frame in study.frames()
    ).to_csv("long.csv", index=False)
    return ["long.csv"]


def write_parquet(study: Study) -> list[str]:
    for name, frame in study.frames():
        frame.to_parquet(f"{name}.parquet")
    return [f"{name}.parquet" for name in study.views]


def write_workbook(study: Study) -> list[str]:
    with pd.ExcelWriter("study.xlsx", engine="openpyxl") as book:
        for name, frame in study.frames():
            frame.to_excel(book, sheet_name=name)
    return ["study.xlsx"]


def write_h5ad(study: Study) -> list[str]:
    for name, frame in study.frames():
        anndata.AnnData(frame).write_h5ad(f"{name}.h5ad")
    return [f"{name}.h5ad" for name in study.views]


def write_h5mu(study: Study) -> list[str]:
    mudata.MuData({name: anndata.AnnData(frame) for name, frame in study.frames()}).write("s.h5mu")
    return ["s.h5mu"]


def load_npz(path: str) -> dict[str, np.ndarray]:
    with np.load(path) as archive:
        return dict(archive)


@dataclass(frozen=True)
class Case:
    """``shape`` is the smaller size. The larger has ten times as much along ``grows``."""

    write: Callable[[Study], list[str]]
    library: str
    load: Callable[[str], object]
    shape: tuple[int, int]
    grows: int = 0


ARRAYS, TABLES, WIDE = (5000, 200), (2000, 100), (200, 1000)
GERMAN: dict[str, Any] = {"sep": ";", "decimal": ","}
_write_csv = partial(write_text, suffix=".csv")
_write_v5 = partial(write_matlab, save=partial(io.savemat, do_compression=True))
_read_csv = partial(pd.read_csv, index_col=0)
_read_excel = partial(pd.read_excel, sheet_name=None, index_col=0, engine="calamine")
CASES = {
    "npz": Case(write_npz, "numpy.load", load_npz, ARRAYS),
    "npz-compressed": Case(
        partial(write_npz, save=np.savez_compressed), "numpy.load", load_npz, TABLES
    ),
    "npy": Case(write_npy, "numpy.load", np.load, ARRAYS),
    "npz-sparse": Case(write_sparse, "scipy.sparse.load_npz", sparse.load_npz, ARRAYS),
    "mat5": Case(_write_v5, "scipy.io.loadmat", io.loadmat, TABLES),
    "mat5-sparse": Case(partial(_write_v5, dense=False), "scipy.io.loadmat", io.loadmat, ARRAYS),
    "mat7.3": Case(
        partial(write_matlab, save=matio.save_to_mat),
        "matio.load_from_mat",
        matio.load_from_mat,
        TABLES,
    ),
    "csv": Case(_write_csv, "pandas.read_csv", _read_csv, TABLES),
    "csv-wide": Case(_write_csv, "pandas.read_csv", _read_csv, WIDE, grows=1),
    "csv-decimal-comma": Case(
        partial(_write_csv, **GERMAN), "pandas.read_csv", partial(_read_csv, **GERMAN), TABLES
    ),
    "csv-gzip": Case(
        partial(write_text, suffix=".csv.gz", compression={"method": "gzip", "compresslevel": 1}),
        "pandas.read_csv",
        _read_csv,
        TABLES,
    ),
    "tsv-features-in-rows": Case(
        partial(write_text, suffix=".tsv", turned=True, sep="\t"),
        "pandas.read_csv",
        partial(_read_csv, sep="\t"),
        WIDE,
        grows=1,
    ),
    "csv-long": Case(write_long, "pandas.read_csv", pd.read_csv, (500, 100)),
    "parquet": Case(write_parquet, "pandas.read_parquet", pd.read_parquet, TABLES),
    "xlsx": Case(write_workbook, "pandas.read_excel", _read_excel, (200, 50)),
    "h5ad": Case(write_h5ad, "anndata.read_h5ad", anndata.read_h5ad, ARRAYS),
    "h5mu": Case(write_h5mu, "mudata.read_h5mu", mudata.read_h5mu, ARRAYS),
}


def cpu_seconds(call: Callable[[], object]) -> float:
    gc.collect()
    start = time.process_time()
    call()
    return time.process_time() - start


def measure(case: Case, factor: int, repeats: int) -> tuple[float, float]:
    """The least time of the library and of the reader, which take turns on the same files."""
    study = make_study(*(n * factor if k == case.grows else n for k, n in enumerate(case.shape)))
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        paths = case.write(study)
        if (n_read := read_dataset(*paths).n_samples) != len(study.mask):
            raise SystemExit(f"Read {n_read} samples of {len(study.mask)} from {paths}.")
        calls = (lambda: list(map(case.load, paths)), lambda: read_dataset(*paths))
        bare, ours = np.min([list(map(cpu_seconds, calls)) for _ in range(repeats)], axis=0)
    return bare, ours


def write_wide(name: str, n_samples: int, n_features: int) -> None:
    """A few rows take turns, since writing numbers takes longer than reading them."""
    values = np.random.default_rng(0).normal(8, 2, (7, n_features)).round(5)
    rows = [",".join(map(str, row)) for row in values.tolist()]
    with open(name, "w") as file:
        print("sample_id", *(f"cg{j:08d}" for j in range(n_features)), sep=",", file=file)
        file.writelines(f"P{i},{rows[i % len(rows)]}\n" for i in range(n_samples))


def compare_memory() -> None:
    print("| size | pandas s | ICER s | pandas MiB | ICER MiB |\n" + "|---" * 5 + "|")
    missed = False
    for shape in WIDE_SHAPES:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            write_wide("small.csv", 20, 20)
            write_wide("wide.csv", *shape)
            (bare_time, bare_peak), (our_time, our_peak) = (
                map(float, subprocess.check_output([sys.executable, "-c", PEAK, reader]).split())
                for reader in ("pandas", "icer")
            )
        print(
            f"| {shape[0]} x {shape[1]} | {bare_time:.1f} | {our_time:.1f} | {bare_peak:.0f} "
            f"| {our_peak:.0f} |",
            flush=True,
        )
        missed |= our_peak > bare_peak or our_time > MAX_RATIO * bare_time
    if missed:
        raise SystemExit("Missed the targets.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--memory", action="store_true")
    arguments = parser.parse_args()
    if arguments.memory:
        compare_memory()
        return
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"There is no case {unknown.pop()!r}. Choose among {', '.join(CASES)}.")
    warnings.simplefilter("ignore")
    pa.set_cpu_count(1)
    anndata.settings.allow_write_nullable_strings = True  # the strings of pandas 3
    gc.freeze()

    print("| case | size | library | ms | ICER ms | ratio | ratio at 10x | growth at 10x |")
    print("|" + "---|" * 8)
    missed = []
    for name in arguments.cases or CASES:
        case = CASES[name]
        (bare, ours), (bare_10, ours_10) = (measure(case, k, arguments.repeats) for k in (1, 10))
        print(
            f"| {name} | {case.shape[0]} x {case.shape[1]} | `{case.library}` | {1e3 * bare:.0f} "
            f"| {1e3 * ours:.0f} | {ours / bare:.2f} | {ours_10 / bare_10:.2f} "
            f"| {ours_10 / ours:.1f} |",
            flush=True,
        )
        if max(ours / bare, ours_10 / bare_10) > MAX_RATIO or ours_10 / ours > MAX_GROWTH:
            missed.append(name)
    if missed:
        raise SystemExit(f"Missed the targets: {', '.join(missed)}.")


if __name__ == "__main__":
    main()
