"""Which views a fit uses, by the user's word and by their agreement with each other."""

from dataclasses import dataclass

import numpy as np
import torch

from icer_core.network.samples import take_samples
from icer_core.network.tuning import Tuning
from icer_core.options import Options
from icer_core.preparation.landmarks import draw_rows, with_known
from icer_core.preparation.prepared import Prepared
from icer_core.reports.views import Check
from icer_core.search.agreement import check_views
from icer_core.search.views import Weights


@dataclass(frozen=True, eq=False)
class ViewChoice:
    """By view. ``given`` is the user's weight, and 1 where there is none."""

    checks: list[Check]
    given: np.ndarray
    used: np.ndarray

    @property
    def allowed(self) -> np.ndarray:
        return self.given > 0

    def weights(self, views: np.ndarray, device: torch.device) -> Weights:
        """Of the views with these numbers."""
        return Weights.of(self.given[views], [self.checks[v] for v in views], device)


def choose_views(
    prepared: Prepared, options: Options, device: torch.device, tuning: Tuning
) -> ViewChoice:
    """Once some views agree, the default leaves out those that show no sign of it.

    A view that could not be checked stays if some samples have nothing else, and so does one
    that tells the known classes apart.
    """
    names, rng = prepared.dataset.view_names, np.random.default_rng([options.seed, 4])
    given = np.array([options.view_weights.get(name, 1.0) for name in names])
    allowed = given > 0
    tested = prepared.view_order(allowed)
    rows = draw_rows(prepared, tested, tuning.landmarks, rng)
    samples = take_samples(prepared, rows, tested, device)
    found, signs = check_views(samples, rng, tuning.agreement_level)
    by_view = dict(zip(tested.tolist(), found, strict=True))
    checks: list[Check] = [by_view.get(v, "unchecked") for v in range(len(names))]
    if options.preset == "paper" or not signs.any():
        return ViewChoice(checks, given, allowed)
    unchecked, sure = np.array(checks) == "unchecked", allowed.copy()
    sure[tested] = signs | np.isin(names, list(options.view_weights))[tested]
    if prepared.known is not None:
        told = with_known(prepared, allowed, rows[:0], tuning.landmarks // 5, rng)
        for v in tested[~sure[tested]].tolist():
            classes = prepared.known[told[prepared.mask[told, v]]]
            sure[v] = _follows(prepared.view(v, told), classes, rng, tuning.agreement_level)
    needed = prepared.mask[~prepared.mask[:, sure].any(axis=1)].any(axis=0)
    return ViewChoice(checks, given, sure | (allowed & unchecked & needed))


def _follows(
    points: np.ndarray, classes: np.ndarray, rng: np.random.Generator, level: float
) -> bool:
    """Whether the classes' means lie further apart than in every one of 1 / ``level`` shuffles."""
    members = (classes == np.unique(classes)[:, None]).astype(np.float32)
    members /= np.sqrt(members.sum(axis=1, keepdims=True))
    own = np.square(members @ points).sum()
    shuffled = (np.square(members @ rng.permutation(points)).sum() for _ in range(round(1 / level)))
    return all(own > 1.0001 * other for other in shuffled)
