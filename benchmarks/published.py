"""``preset="paper"`` beside the published figures: ``python -m benchmarks.published FOLDER``."""

import argparse
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.running import fit, print_header, print_row, scores
from harness.cases import DRAWS, Arrays, blank_and_shuffle, load_case, load_set
from icer_core.experiments.missingness import draw_mask, mask_with_rates

_CALTECH = "caltech101-7-3view"
_SCORES = [
    ("synthetic3d", 0.1, 0.9650),
    ("synthetic3d", 0.3, 0.9133),
    ("reuters-1200", 0.5, 0.3625),
    ("wikipedia", 0.5, 0.4546),
    (_CALTECH, 0.2, 0.6221),
]
_LOSSES: list[tuple[str, dict[str, Any], object]] = [
    ("L_rec", {"lambda_ccl": 0, "lambda_c": 0}, 0.4283),
    ("L_rec + L_ccl", {"lambda_c": 0}, 0.3350),
    ("L_rec + L_c", {"lambda_ccl": 0}, 0.7433),
    ("all three", {}, 0.9133),
    ("all three, printed target", {"target": "printed"}, ""),
]
_VACL = [
    ("wikipedia", True, 0.4546, 0.0020),
    ("wikipedia", False, 0.3699, 0.2700),
    (_CALTECH, True, 0.4288, 0.0148),
    (_CALTECH, False, 0.4072, 0.0225),
]
_LAMBDAS = (0.001, 0.01, 0.1, 1, 10, 100)


def _measure(arrays: Arrays, seed: int, **options: Any) -> list[float]:
    model = fit(arrays, preset="paper", random_state=seed, device="cpu", **options)
    return [*scores(arrays, model.labels_)[:2], model.imbalance_]


@cache
def _mean(folder: Path, name: str, rate: float, **options: Any) -> np.ndarray:
    """ACC, NMI and I_psi over three masks, which are drawn here if the folder has none."""
    runs = []
    for draw in DRAWS:
        try:
            arrays = load_case(folder, name, rate, draw)
        except KeyError:
            views, mask, labels = load_set(folder, name)
            mask = draw_mask(len(labels), len(views), rate, "paper", np.random.default_rng(draw))
            arrays = blank_and_shuffle(views, mask, labels, draw)
        runs.append(_measure(arrays, draw, **options))
    return np.mean(runs, axis=0)


def headline(folder: Path) -> None:
    print_header("data", "r", "ACC", "NMI", "I_psi", "published ACC")
    for name, rate, published in _SCORES:
        print_row(name, str(rate), *_mean(folder, name, rate), str(published))


def losses(folder: Path) -> None:
    print_header("losses", "ACC", "published ACC")
    for title, options, published in _LOSSES:
        print_row(title, _mean(folder, "synthetic3d", 0.3, **options)[0], str(published))


def lambdas(folder: Path) -> None:
    print_header("", *map(str, _LAMBDAS))
    for name in ("lambda_ccl", "lambda_c"):
        settings = ({} if value == 1 else {name: value} for value in _LAMBDAS)
        print_row(name, *(_mean(folder, "synthetic3d", 0.3, **s)[0] for s in settings))


def vacl(folder: Path) -> None:
    print_header("data", "VACL", "ACC", "I_psi", "published ACC", "published I_psi")
    for name, on, *published in _VACL:
        acc, _, imbalance = _mean(folder, name, 0.5, **({} if on else {"vacl": False}))
        print_row(name, "on" if on else "off", acc, imbalance, *map(str, published))


def text(folder: Path) -> None:
    """Wikipedia at r = 0.5, where each sample has either its image or its text."""
    views, _, labels = load_set(folder, "wikipedia")
    print_header("samples with text", "ACC", "I_psi")
    for kept in (0.1, 0.3, 0.5, 0.7, 0.9):
        mask = mask_with_rates(len(labels), np.array([kept, 1 - kept]), np.random.default_rng(0))
        acc, _, imbalance = _measure(blank_and_shuffle(views, mask, labels, 0), 0)
        print_row(f"{mask[:, 1].mean():.0%}", acc, imbalance)


def main() -> None:
    tables = {table.__name__: table for table in (headline, losses, lambdas, vacl, text)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", nargs="+", choices=tables, default=list(tables))
    arguments = parser.parse_args()
    for name in arguments.tables:
        tables[name](arguments.folder)


if __name__ == "__main__":
    main()
