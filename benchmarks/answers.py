"""Confidence, imputation and new samples: ``python -m benchmarks.answers FOLDER``."""

import argparse
import timeit
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import confusion_matrix

from benchmarks.running import fit, print_header, print_row, scores
from harness.cases import DRAWS, Arrays, load_case, read_cases

_UNSEEN = 500


def _is_right(arrays: Arrays, labels: np.ndarray) -> np.ndarray:
    truth = np.unique(arrays.labels, return_inverse=True)[1]
    return linear_sum_assignment(-confusion_matrix(labels, truth))[1][labels] == truth


def panel(folder: Path) -> None:
    """On each case's first mask. The errors of imputation are relative to the column mean's."""
    titles = "imputation", "neighbours"
    print_header("case", *titles, "confidence, fewest views", "most views")
    deciles = []
    for case in read_cases(folder):
        arrays = load_case(folder, case.name, case.rate, 0)
        model = fit(arrays)
        right = _is_right(arrays, model.labels_)[model.confidence_.argsort()]
        deciles.append([part.mean() for part in np.array_split(right, 10)])
        checked = [view for view in model.imputation_errors_ if view["mean_error"]]
        errors = np.array([(v["error"], v["neighbours_error"], v["mean_error"]) for v in checked])
        ratios = (errors[:, :2] / errors[:, 2:]).mean(axis=0) if checked else ["", ""]
        held = arrays.mask.sum(axis=1)
        sure = (float(model.confidence_[held == n].mean()) for n in (held.min(), held.max()))
        title = f"{case.name}, r = {case.rate:g}"
        print_row(title, *ratios, *sure)
    print_header("tenth by confidence", *map(str, range(1, 11)))
    print_row("ACC", *np.mean(deciles, axis=0))


def unseen(folder: Path) -> None:
    runs = []
    for draw in DRAWS:
        views, mask, labels = load_case(folder, "handwritten", 0.3, draw)
        old, new = (
            Arrays([view[rows] for view in views], mask[rows], labels[rows])
            for rows in (slice(_UNSEEN, None), slice(_UNSEEN))
        )
        model = fit(old, random_state=draw)
        predicted = model.predict(new.views, mask=new.mask)
        runs.append([scores(old, model.labels_)[0], scores(new, predicted)[0]])
    one = [view[:1] for view in new.views]
    seconds = np.median(timeit.repeat(lambda: model.predict(one), number=1, repeat=30))
    print_header("training ACC", f"ACC on {_UNSEEN} unseen samples", "ms for one sample")
    print_row(*np.mean(runs, axis=0), f"{1000 * seconds:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    unseen(folder)
    panel(folder)


if __name__ == "__main__":
    main()
