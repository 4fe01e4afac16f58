"""Whether the shares can be trusted: ``python -m benchmarks.trust FOLDER``."""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.running import fit, print_header, print_row, scores
from harness.cases import DRAWS, Arrays, load_case, read_cases

_SETS = ("synthetic3d", "cub", "tcga")


def _noise(arrays: Arrays, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    seen = rng.random(len(arrays.labels)) < 0.9
    return rng.standard_normal((len(seen), 50), np.float32), seen


def _shuffled(arrays: Arrays, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The view that most samples have, with its rows given to other samples."""
    view, order = arrays.mask.sum(axis=0).argmax(), rng.permutation(len(arrays.labels))
    return arrays.views[view][order], arrays.mask[order, view]


def useless_views(folder: Path, cases: list[tuple[str, float]]) -> None:
    print_header("case", "added view", "largest share", "change in ACC", "warned")
    for name, rate in cases:
        draws = [load_case(folder, name, rate, draw) for draw in DRAWS]
        before = [scores(a, fit(a, random_state=d).labels_)[0] for d, a in enumerate(draws)]
        for title, make in (("noise", _noise), ("shuffled", _shuffled)):
            runs = []
            for draw, arrays in enumerate(draws):
                added = make(arrays, np.random.default_rng([5, draw]))
                model = fit(arrays.with_view(*added), random_state=draw)
                warned = any(model.view_names_[-1] in warning for warning in model.warnings_)
                change = scores(arrays, model.labels_)[0] - before[draw]
                runs.append([model.contributions_[-1], change, warned])
            shares, changes, warnings = np.transpose(runs)
            count = f"{warnings.sum():.0f} of {len(runs)}"
            print_row(f"{name}, r = {rate:g}", title, shares.max(), changes.mean(), count)


def copies(folder: Path, cases: list[tuple[str, float]]) -> None:
    print_header("case", "largest gap between two copies' shares", "intervals overlap")
    for name, rate in cases:
        gaps, overlaps = [], 0
        for draw in DRAWS:
            arrays = load_case(folder, name, rate, draw)
            model = fit(arrays.with_view(arrays.views[0], arrays.mask[:, 0]), random_state=draw)
            first, copy = (model.view_contributions_[v] for v in (0, -1))
            lows, highs = zip(first["interval"], copy["interval"], strict=True)
            gaps.append(abs(first["share"] - copy["share"]))
            overlaps += max(lows) <= min(highs)
        print_row(f"{name}, r = {rate:g}", max(gaps), f"{overlaps} of {len(DRAWS)}")


def weakest_view(folder: Path) -> None:
    models = (fit(load_case(folder, "synthetic3d", 0.1, d), random_state=d) for d in DRAWS)
    least = min(model.contributions_.min() for model in models)
    print(f"\nThe smallest share on synthetic3d at r = 0.1 is {least:.3f}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    cases = [case[:2] for case in read_cases(folder) if case.name.startswith(_SETS)]
    useless_views(folder, cases)
    copies(folder, cases)
    weakest_view(folder)


if __name__ == "__main__":
    main()
