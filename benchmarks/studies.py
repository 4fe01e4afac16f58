"""Real studies and small samples: ``python -m benchmarks.studies PANEL STUDIES``."""

from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score

from benchmarks.running import fit, print_header, print_row, run_on_folders, scores
from benchmarks.tuning_set import STUDIES
from harness.cases import DRAWS, Arrays, load_case, read_cases
from harness.generated import two_factors

_BEHIND = 0.05


def accuracy(panel: Path, studies: Path) -> None:
    print_header("study", "ARI", "of each seed", "best peer's ARI", "best peer")
    rows, peers = {}, {case.name: case for case in read_cases(studies, "ari")}
    for title, names in STUDIES.items():
        for name in names:
            draws = (load_case(studies, name, 0, draw) for draw in DRAWS)
            runs = [scores(a, fit(a, random_state=d).labels_)[2] for d, a in enumerate(draws)]
            rows[name] = float(np.mean(runs)), peers[name].peer_score
            each = ", ".join(f"{run:.2f}" for run in runs)
            print_row(f"`{name}`", rows[name][0], each, rows[name][1], peers[name].best_peer)
        ours, theirs = np.mean([rows[name] for name in names], axis=0)
        print_row(f"**mean of the {len(names)} {title}**", ours, "", theirs, "")
    ours, theirs = np.array([*rows.values()]).T
    print_row("**mean**", ours.mean(), "", theirs.mean(), "")
    print(f"\nMore than {_BEHIND} behind the best peer on {(ours < theirs - _BEHIND).sum()}.")


def own_view(panel: Path, studies: Path) -> None:
    """The subtypes of ``blca`` show in its RNA alone, which is its first view."""
    print_header("seed", "ARI", "of the best alternative", "on the samples with RNA")
    for seed in DRAWS:
        arrays = load_case(studies, "blca", 0, seed)
        model, rows = fit(arrays, random_state=seed), np.flatnonzero(arrays.mask[:, 0])
        answers = [model.labels_, *(other["labels"] for other in model.alternatives_)]
        best = max(answers, key=lambda labels: scores(arrays, labels)[2])
        with_rna = scores(arrays.take(rows), best[rows])[2]
        print_row(seed, scores(arrays, model.labels_)[2], scores(arrays, best)[2], with_rna)


def _complete(arrays: Arrays) -> Arrays:
    return arrays.take(np.flatnonzero(arrays.mask.all(axis=1)))


def repeats(panel: Path, studies: Path) -> None:
    """Pairs of fits with other seeds and orders of rows, each without its own 2% of the samples."""
    tcga = load_case(panel, "tcga-brca", 0, 0)
    sets = {name: load_case(studies, name, 0, 0) for name in ("acc", "cll")}
    sets |= {"tcga-brca": tcga, "its 150 complete samples": _complete(tcga)}
    for name, rate in (("3sources", 0), ("bbcsport", 0.3), ("cub", 0.3), ("synthetic3d", 0.3)):
        sets[name] = load_case(panel, name, rate, 0)
    print_header("data", "mean ARI between fits", "least", "ACC")
    for title, arrays in sets.items():
        n = len(arrays.labels)
        labels, accuracies = np.full((4, n), -1), []
        for seed, own in enumerate(labels):
            rows = np.random.default_rng(seed).permutation(n)[: round(0.98 * n)]
            own[rows] = fit(arrays.take(rows), random_state=seed).labels_
            accuracies.append(scores(arrays.take(rows), own[rows])[0])
        pairs = [labels[[i, j]] for i in range(len(labels)) for j in range(i)]
        found = [adjusted_rand_score(*pair[:, (pair >= 0).all(axis=0)]) for pair in pairs]
        print_row(title, np.mean(found), min(found), np.mean(accuracies))


def noise(panel: Path, studies: Path) -> None:
    """A view of noise that only some samples have, beside the fit without it."""
    tcga = load_case(panel, "tcga-brca", 0, 0)
    sets = {"acc": load_case(studies, "acc", 0, 0), "tcga-brca": tcga.take(np.arange(90))}
    print_header("data", "samples with noise", "least ARI with the fit without", "largest share")
    for title, arrays in sets.items():
        n, plain = len(arrays.labels), [fit(arrays, random_state=d).labels_ for d in DRAWS]
        for count in (8, 30, 70, 85):
            runs = []
            for draw in DRAWS:
                rng = np.random.default_rng([5, draw, count])
                noisy = arrays.with_view(rng.standard_normal((n, 50)), rng.permutation(n) < count)
                model = fit(noisy, random_state=draw)
                runs.append(
                    [adjusted_rand_score(plain[draw], model.labels_), model.contributions_[-1]]
                )
            print_row(title, count, np.min(runs, axis=0)[0], np.max(runs, axis=0)[1])


def factors(panel: Path, studies: Path) -> None:
    print_header("seed", "ACC", "of the best alternative", "with view_weights")
    for seed in DRAWS:
        arrays = two_factors(seed)
        model, told = (fit(arrays, random_state=seed, view_weights=w) for w in ({}, {"view_2": 1}))
        best = max((scores(arrays, a["labels"])[0] for a in model.alternatives_), default=np.nan)
        print_row(seed, scores(arrays, model.labels_)[0], best, scores(arrays, told.labels_)[0])


if __name__ == "__main__":
    run_on_folders(__doc__, accuracy, own_view, repeats, noise, factors)
