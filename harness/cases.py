"""The benchmark panel: real data sets on fixed masks, and the peers' scores on those masks.

The folder holds ``NAME.npz`` with ``view_0``... and ``labels``, ``masks.npz`` with an (N, V) mask
per ``NAME@RATE@DRAW``, and ``peers.csv`` with the columns dataset, rate, method, acc, nmi and ari.
A folder of studies is alike, but each file has its own ``mask``, and -1 for an unknown label.
"""

import csv
from pathlib import Path
from typing import NamedTuple

import numpy as np

from icer_core.data.dataset import Dataset
from icer_core.data.validation import build_dataset

DRAWS = (0, 1, 2)


class Case(NamedTuple):
    name: str
    rate: float
    best_peer: str
    peer_score: float


class Arrays(NamedTuple):
    """The views, the mask, and the true labels."""

    views: list[np.ndarray]
    mask: np.ndarray
    labels: np.ndarray

    @property
    def n_clusters(self) -> int:
        return len(np.unique(self.labels[self.labels >= 0]))

    def take(self, rows: np.ndarray) -> "Arrays":
        return Arrays([view[rows] for view in self.views], self.mask[rows], self.labels[rows])

    def with_view(self, view: np.ndarray, seen: np.ndarray) -> "Arrays":
        return Arrays([*self.views, view], np.column_stack([self.mask, seen]), self.labels)

    def dataset(self) -> Dataset:
        return build_dataset(self.views, self.mask, labels=self.labels)


def read_cases(folder: Path, metric: str = "acc") -> list[Case]:
    best: dict[tuple[str, float], Case] = {}
    with (folder / "peers.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            case = Case(row["dataset"], float(row["rate"]), row["method"], float(row[metric]))
            if case.peer_score > best.setdefault(case[:2], case).peer_score:
                best[case[:2]] = case
    return list(best.values())


def load_set(folder: Path, name: str) -> Arrays:
    """A set as it is stored, with its own mask or a complete one."""
    with np.load(folder / f"{name}.npz") as file:
        views = [file[f"view_{v}"] for v in range(32) if f"view_{v}" in file]
        labels = file["labels"].ravel()
        mask = file.get("mask", np.ones((len(labels), len(views))))
    return Arrays(views, mask.astype(bool), labels)


def load_case(folder: Path, name: str, rate: float, draw: int) -> Arrays:
    """One draw of a case, with rows shuffled. At rate 0 the set keeps its own mask."""
    views, mask, labels = load_set(folder, name)
    if rate:
        with np.load(folder / "masks.npz") as masks:
            mask = masks[f"{name}@{rate}@{draw}"].astype(bool)
    return blank_and_shuffle(views, mask, labels, draw)


def blank_and_shuffle(
    views: list[np.ndarray], mask: np.ndarray, labels: np.ndarray, seed: int
) -> Arrays:
    order = np.random.default_rng(seed).permutation(len(labels))
    blanked = [
        np.where(mask[:, [v]], view.astype(np.float32, copy=False), np.nan)[order]
        for v, view in enumerate(views)
    ]
    return Arrays(blanked, mask[order], labels[order])
