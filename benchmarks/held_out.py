"""The evidence on unseen samples: ``python -m benchmarks.held_out PANEL STUDIES``."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from sklearn.neighbors import KNeighborsClassifier

from benchmarks.evidence import Sets
from benchmarks.running import fit, print_header, print_row, run_tables
from harness.cases import Arrays
from icer_core import ICER
from icer_core.errors import collect_warnings

_FOLDS, _FEWEST_ALIKE = 3, 15
_RESCALINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "logs": lambda x: np.log1p(x - min(np.nanmin(x), 0)),
    "z-scores": lambda x: (
        (x - pd.DataFrame(x).mean().values) / (pd.DataFrame(x).std().values + 1e-9)
    ),
    "ten times": lambda x: 10 * x,
    "a tenth": lambda x: x / 10,
}


def _folds(arrays: Arrays, preset: str) -> Iterator[tuple[ICER, Arrays, Arrays]]:
    for fold in range(_FOLDS):
        held = np.arange(len(arrays.labels)) % _FOLDS == fold
        old, new = (arrays.take(np.flatnonzero(part)) for part in (~held, held))
        yield fit(old, arrays.n_clusters, preset=preset, random_state=fold), old, new


def _share_gap(folds: list[tuple[ICER, Arrays, Arrays]]) -> float:
    """The largest, over the views and the common patterns of views, between old and new samples."""
    sides = [
        (
            np.vstack([f[0].sample_contributions(f[i].views, mask=f[i].mask) for f in folds]),
            np.vstack([fold[i].mask for fold in folds]),
        )
        for i in (1, 2)
    ]
    patterns, counts = np.unique(sides[1][1], axis=0, return_counts=True)
    common = patterns[counts >= min(2 * _FEWEST_ALIKE, counts.max())]
    means = [[np.nanmean(x[(mask == p).all(axis=1)], axis=0) for p in common] for x, mask in sides]
    return float(abs(np.diff(means, axis=0)).max())


def _effects(model: ICER, old: Arrays, new: Arrays) -> Iterator[tuple[float, float]]:
    """Each marker's effect, and Cohen's d among the new samples, which is positive if it agrees."""
    labels = model.predict(new.views, mask=new.mask)
    for marker in model.markers(old.views, mask=old.mask).itertuples():
        v = model.view_names_.index(marker.view)
        values, seen = new.views[v][:, int(marker.feature)], new.mask[:, v]
        inside, rest = (values[seen & ((labels == marker.cluster) == x)] for x in (True, False))
        if min(len(inside), len(rest)) >= 5 and (variance := np.nanvar(inside) + np.nanvar(rest)):
            d = (np.nanmean(inside) - np.nanmean(rest)) / (variance / 2) ** 0.5
            yield abs(marker.effect), d * np.sign(marker.effect)


def _map_accuracy(model: ICER, old: Arrays, new: Arrays) -> float:
    """Of new samples' true classes, as the ten nearest training samples on the map vote."""
    places = [model.project(x.views, mask=x.mask).to_numpy() for x in (old, new)]
    known = [(x.labels >= 0) & ~np.isnan(p[:, 0]) for x, p in zip((old, new), places, strict=True)]
    voters = KNeighborsClassifier(10).fit(places[0][known[0]], old.labels[known[0]])
    return voters.score(places[1][known[1]], new.labels[known[1]])


def _rescaled(model: ICER, new: Arrays) -> Iterator[tuple[bool, float]]:
    """For each view and change of scale: whether a warning names it, and the labels that change."""
    labels = model.predict(new.views, mask=new.mask)
    for v in np.flatnonzero(model.contributions_):
        for change in _RESCALINGS.values():
            views = [change(x) if u == v else x for u, x in enumerate(new.views)]
            with collect_warnings() as messages:
                moved = (model.predict(views, mask=new.mask) != labels)[new.mask[:, v]].mean()
            yield any(f"In view 'view_{v}'" in message for message in messages), moved


def new_samples(sets: Sets, preset: str) -> None:
    titles = "gap in shares", "markers' effect", "on new samples", "map's ACC", "flagged"
    print_header("data", *titles, "false warnings", "rescalings named", "most harm unnamed")
    for title, arrays in sets.items():
        folds = [*_folds(arrays, preset)]
        effects = np.median([pair for fold in folds for pair in _effects(*fold)], axis=0)
        with collect_warnings() as messages:
            flags = [model.outliers(new.views, mask=new.mask).outlier for model, _, new in folds]
        false = sum("In view" in text or "outside every" in text for text in messages)
        named, harm = np.array([*_rescaled(folds[0][0], folds[0][2])]).T
        placed = np.mean([_map_accuracy(*fold) for fold in folds])
        scale = f"{named.sum():.0f} of {len(named)}", harm[named == 0].max(initial=0)
        flagged = np.concatenate(flags).mean()
        print_row(title, _share_gap(folds), *effects, placed, flagged, false, *scale)


def new_class(sets: Sets, preset: str) -> None:
    """The fit sees no sample of one class, for each of the first three in turn."""
    print_header("data", "of an unseen class, flagged")
    for title, arrays in sets.items():
        if arrays.n_clusters > 2:
            rates = []
            for unseen in np.unique(arrays.labels[arrays.labels >= 0])[:3]:
                old, new = (arrays.take(np.flatnonzero(x)) for x in _sides(arrays.labels == unseen))
                rates.append(
                    fit(old, preset=preset).outliers(new.views, mask=new.mask).outlier.mean()
                )
            print_row(title, ", ".join(f"{rate:.2f}" for rate in rates))


def _sides(chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return ~chosen, chosen


if __name__ == "__main__":
    run_tables(__doc__, new_samples, new_class)
