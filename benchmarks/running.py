"""Fits, their scores, and the Markdown tables in which the benchmarks print them."""

import argparse
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from harness.cases import Arrays, load_case
from icer_core import ICER, IcerWarning
from icer_core.data.validation import build_dataset
from icer_core.evidence.scores import score_labels
from icer_core.model.fitting import Fit, fit_model
from icer_core.network.tuning import TUNING, Tuning
from icer_core.options import Options

_SMALL_CASES = {"tcga-brca": 0, "3sources": 0, "bbcsport": 0.3, "cub": 0.3, "synthetic3d": 0.3}
_STUDIES = ("acc", "cll", "teaseq", "mosaic")


def run_tables(description: str | None, *tables: Callable[[dict[str, Arrays], str], None]) -> None:
    """A command line for tables about the studies and the panel's small cases."""
    by_name = {table.__name__: table for table in tables}
    parser = _parser(description, [*by_name])
    parser.add_argument("--preset", choices=["default", "paper"], default="default")
    parser.add_argument("--sets", nargs="+", default=[*_STUDIES, *_SMALL_CASES], help="NAME[@RATE]")
    given, sets = parser.parse_args(), {}
    for name, _, rate in (text.partition("@") for text in given.sets):
        folder = given.studies if (given.studies / f"{name}.npz").exists() else given.panel
        sets[name] = load_case(folder, name, float(rate) if rate else _SMALL_CASES.get(name, 0), 0)
    warnings.simplefilter("ignore", IcerWarning)
    for name in given.tables:
        by_name[name](sets, given.preset)


def run_on_folders(description: str | None, *tables: Callable[[Path, Path], None]) -> None:
    """A command line for tables that choose their own sets from the panel and the studies."""
    by_name = {table.__name__: table for table in tables}
    given = _parser(description, [*by_name]).parse_args()
    warnings.simplefilter("ignore", IcerWarning)
    for name in given.tables:
        by_name[name](given.panel, given.studies)


def _parser(description: str | None, tables: list[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("panel", type=Path)
    parser.add_argument("studies", type=Path)
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    return parser


def fit(
    arrays: Arrays,
    n_clusters: int | str | None = None,
    batch: Any = None,
    known_labels: Any = None,
    covariates: Any = None,
    **parameters: Any,
) -> ICER:
    """The true labels give K unless it is given, and nothing else unless they are passed."""
    with warnings.catch_warnings(action="ignore", category=IcerWarning):
        model = ICER(n_clusters or arrays.n_clusters, **parameters)
        given = {"batch": batch, "covariates": covariates, "known_labels": known_labels}
        return model.fit(arrays.views, mask=arrays.mask, **given)


def fit_tuned(
    arrays: Arrays,
    seed: int,
    tuning: Tuning = TUNING,
    annotations: dict[str, np.ndarray] | None = None,
    **options: Any,
) -> Fit:
    """With other constants than the default's."""
    parsed = Options(n_clusters=arrays.n_clusters, seed=seed, **options)
    dataset = build_dataset(arrays.views, arrays.mask)
    dataset.annotations.update({name: x.astype(float) for name, x in (annotations or {}).items()})
    return fit_model(dataset, parsed, torch.device("cpu"), tuning=tuning)


def scores(arrays: Arrays, labels: np.ndarray) -> tuple[float, float, float]:
    """ACC, NMI and ARI on the samples whose class is known. Those with no cluster count as one."""
    found = score_labels(arrays.labels.astype(int), labels + 1)
    assert found is not None
    return found["acc"], found["nmi"], found["ari"]


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print("|" + "---|" * len(titles))


def print_row(*cells: object) -> None:
    texts = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("| " + " | ".join(texts) + " |", flush=True)
