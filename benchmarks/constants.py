"""The constants, halved and doubled: ``python -m benchmarks.constants PANEL STUDIES``."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest.mock import patch

import numpy as np
from sklearn.metrics import adjusted_rand_score

from benchmarks.running import fit_tuned, print_header, print_row
from benchmarks.tuning_set import score, tuning_cases
from harness.cases import Arrays
from harness.generated import draw_batches, draw_known, with_batch_shifts
from icer_core.network.tuning import TUNING, Tuning
from icer_core.preparation import axes, batches, kinds
from icer_core.preparation.batches.shifts import BATCH_TUNING
from icer_core.search import agreement, factors, judge, mixture, partition, selection

_CASES = ["tcga-brca, r = 0", "acc", "cll", "100 of bbcsport", "cub, r = 0.3"]
# These cases are too small for the first three, and the others change no label.
_NOT_VARIED = (
    *("landmarks", "rare_samples", "learning_samples"),
    *("alternative_margin", "own_view_margin", "clear_cut", "use_shares"),
)
# These act only with batches or with known labels, which --given adds.
_OF_BATCHES = ("group_size", "steps", "runs", "shrinkage", "missed_mix", "level")
_BY_GIVEN = {
    "batch": tuple(f"batch.{name}" for name in _OF_BATCHES),
    "known": ("known_ridge", "clustering_weight", "learner_weight"),
}
# The others that can change a label. The rest bound time or memory, or serve an answer.
_IN_MODULES: dict[ModuleType, tuple[str, ...]] = {
    axes: ("WIDTH", "_FEWEST_AXES", "_ROWS_PER_AXIS"),
    kinds: ("_SPARSE_DENSITY", "_SPARSE_FEATURES"),
    agreement: ("_PERMUTATIONS", "_FACTORS", "_FAINT_LEVEL", "_FEW_SAMPLES"),
    partition: ("_EXTRA_VECTORS", "_FILTER_PASSES", "_FILTER_DEGREE", "_MOST_STEPS"),
    factors: ("_EM_STEPS",),
    mixture: ("_DEGREES_OF_FREEDOM", "_PRIOR_SAMPLES"),
    judge: ("_FLOOR",),
    selection: ("_MOST_EXTRA",),
}
_PLACES = {
    f"{module.__name__.rpartition('.')[2]}.{name}": (module, name)
    for module, names in _IN_MODULES.items()
    for name in names
}
_VALUES = {name: x for name, x in asdict(TUNING).items() if name not in _NOT_VARIED}
_VALUES |= {name: getattr(*place) for name, place in _PLACES.items()}
_VALUES |= {f"batch.{name}": getattr(BATCH_TUNING, name) for name in _OF_BATCHES}


@contextmanager
def _set(name: str, value: Any) -> Iterator[Tuning]:
    if name.startswith("batch."):
        changed = replace(BATCH_TUNING, **{name.removeprefix("batch."): value})
        with patch.object(batches, "BATCH_TUNING", changed):
            yield TUNING
        return
    if name not in _PLACES:
        yield replace(TUNING, **{name: value})
        return
    setattr(*_PLACES[name], value)
    yield TUNING
    setattr(*_PLACES[name], _VALUES[name])


def _fit(arrays: Arrays, tuning: Tuning, given: str | None) -> np.ndarray:
    if given is None:
        return fit_tuned(arrays, 0, tuning).labels
    if given == "known":
        known = draw_known(arrays.labels, 0.1, 0, wrong=0.1)
        return fit_tuned(arrays, 0, tuning, {"known": known}, known_labels_from="known").labels
    batch = draw_batches(arrays.labels, 3, 0.5, 0)
    shifted = with_batch_shifts(arrays, batch, 0)
    return fit_tuned(shifted, 0, tuning, {"batch": batch}, batch_from="batch").labels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("panel", type=Path)
    parser.add_argument("studies", type=Path)
    parser.add_argument("--names", nargs="+", choices=_VALUES)
    parser.add_argument("--given", choices=_BY_GIVEN)
    parser.add_argument("--cases", nargs="+", default=_CASES, help="titles in tuning_set.py")
    arguments = parser.parse_args()
    groups = tuning_cases(arguments.panel, arguments.studies).values()
    draws = {title: draw for group in groups for title, draw in group.items()}
    cases = {title: draws[title](0) for title in arguments.cases}

    def run(tuning: Tuning) -> tuple[list[np.ndarray], np.ndarray]:
        labels = [_fit(arrays, tuning, arguments.given) for arrays in cases.values()]
        return labels, np.array([score(*c, x) for c, x in zip(cases.items(), labels, strict=True)])

    labels, base = run(TUNING)
    print_header("constant", "value", "halved", "doubled", "largest change", "in", "ARI")
    plain = [name for name in _VALUES if not any(name in x for x in _BY_GIVEN.values())]
    for name in arguments.names or _BY_GIVEN.get(arguments.given, plain):
        value, runs = _VALUES[name], []
        for other in (value // 2 if isinstance(value, int) else value / 2, 2 * value):
            with _set(name, other) as tuning:
                runs.append(run(tuning))
        changes = np.array([found - base for _, found in runs])
        alike = [
            adjusted_rand_score(*pair) for x, _ in runs for pair in zip(labels, x, strict=True)
        ]
        means = (f"{change:+.3f}" for change in changes.mean(axis=1))
        largest, where = changes.flat[abs(changes).argmax()], abs(changes).max(axis=0).argmax()
        most = f"{largest:+.3f}", [*cases][where] if largest else ""
        print_row(f"`{name}`", f"{value:g}", *means, *most, np.mean(alike))


if __name__ == "__main__":
    main()
