"""What some known labels are worth: ``python -m benchmarks.known_labels PANEL STUDIES``."""

from pathlib import Path

import numpy as np

from benchmarks.running import fit, print_header, print_row, run_on_folders, scores
from benchmarks.tuning_set import held_out_cases
from harness.cases import DRAWS, Arrays, load_case
from harness.generated import draw_known

_NAMED = {"cub": 0.3, "scene-15": 0.3, "caltech101-7-3view": 0.2, "cll": 0}
_OTHERS = {"acc": 0, "teaseq": 0, "mosaic": 0, "tcga-brca": 0, "bbcsport": 0.3, "handwritten": 0.3}


def _load(panel: Path, studies: Path, name: str, seed: int) -> Arrays:
    folder = studies if (studies / f"{name}.npz").exists() else panel
    return load_case(folder, name, (_NAMED | _OTHERS)[name], seed)


def _on_the_rest(arrays: Arrays, seed: int) -> list[float]:
    """ACC with no label, with a tenth known, and with a tenth of those wrong."""
    right, wrong = (draw_known(arrays.labels, 0.1, seed, rate) for rate in (0, 0.1))
    rest = np.flatnonzero(right < 0)
    fits = (fit(arrays, known_labels=x, random_state=seed) for x in (None, right, wrong))
    return [scores(arrays.take(rest), model.labels_[rest])[0] for model in fits]


def _print_gains(runs: dict[str, list[list[float]]]) -> None:
    print_header("data", "ACC", "a tenth known", "a tenth of those wrong")
    for title, own in runs.items():
        print_row(title, *np.mean(own, axis=0))
    print_row("**mean**", *np.mean([*runs.values()], axis=(0, 1)))


def gains(panel: Path, studies: Path) -> None:
    for names in (_NAMED, _OTHERS):
        _print_gains(
            {x: [_on_the_rest(_load(panel, studies, x, d), d) for d in DRAWS] for x in names}
        )


def held_out(panel: Path, studies: Path) -> None:
    cases = held_out_cases().items()
    _print_gains({title: [_on_the_rest(draw(d), d) for d in DRAWS] for title, draw in cases})


def new_types(panel: Path, studies: Path) -> None:
    """No label of one class is known, for each of the three largest in turn."""
    print_header(
        "data", "Jaccard of the class with no labels", "with an unnamed cluster", "names right"
    )
    for name in ("cub", "mosaic", "tcga-brca", "bbcsport", "handwritten"):
        arrays, runs = _load(panel, studies, name, 0), []
        plain, sizes = fit(arrays).labels_, np.bincount(arrays.labels[arrays.labels >= 0])
        for seed, hidden in enumerate(np.argsort(-sizes, kind="stable")[:3]):
            known, members = draw_known(arrays.labels, 0.1, seed), arrays.labels == hidden
            model = fit(arrays, known_labels=np.where(members, -1, known))
            named = {j: c for j, c in enumerate(model.cluster_names_) if c is not None}
            unnamed = [model.labels_ == j for j in range(model.n_clusters_) if j not in named]
            best = [
                max(((x & members).sum() / (x | members).sum() for x in clusters), default=0)
                for clusters in ([plain == j for j in np.unique(plain)], unnamed)
            ]
            held = [arrays.labels[(model.labels_ == j) & (known < 0)] for j in named]
            commonest = [np.bincount(x + 1, minlength=1).argmax() - 1 for x in held]
            runs.append([*best, np.mean(np.equal(commonest, [*named.values()]))])
        print_row(name, *np.array(runs).mean(axis=0))


if __name__ == "__main__":
    run_on_folders(__doc__, gains, held_out, new_types)
