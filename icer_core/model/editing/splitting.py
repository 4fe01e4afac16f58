"""A split: a fit of one cluster's samples alone, from their own preparation onward.

Among all samples, the features that vary most are those that tell the large groups apart. Scaled
and reduced anew, the cluster's views show what differs within it.
"""

from typing import Literal, NamedTuple

import numpy as np
import torch

from icer_core.data.groups import Groups
from icer_core.equations.assignment import as_members
from icer_core.errors import InputError
from icer_core.model.counting import count_clusters
from icer_core.model.fitting import Fit
from icer_core.model.naming import name_clusters
from icer_core.model.predicting.calibration import fit_predictor
from icer_core.model.predicting.edited import Split, only_views
from icer_core.model.refit import classes_within
from icer_core.model.steps import learn, refine, search
from icer_core.model.task import set_task
from icer_core.network.checkpoints import Journal
from icer_core.network.samples import take_samples
from icer_core.network.tuning import TUNING
from icer_core.preparation.preparing import prepare_views
from icer_core.progress import Callback
from icer_core.reports.edits import Name
from icer_core.search.mixture import fit_mixture

_FEWEST_ROWS = 5  # of a view within the cluster, below which it has no spread to measure


class SplitFit(NamedTuple):
    """By part, its place when the largest comes first, and the known class that it stands for."""

    split: Split
    ranks: np.ndarray
    classes: list[Name]
    warnings: list[str]


def fit_split(
    fit: Fit,
    cluster: int,
    rows: np.ndarray,
    pieces: np.ndarray,
    parts: int | Literal["auto"],
    device: torch.device,
    callback: Callback | None,
) -> SplitFit:
    """The ``cluster`` has the samples in these ``rows``, and is made of these ``pieces``."""
    model, used = fit.model, fit.model.predictor.used
    counts = fit.prepared.mask[rows].sum(axis=0) * used
    views = counts >= min(_FEWEST_ROWS, counts.max())
    dataset = only_views(fit.prepared.dataset, views).take(rows)
    like = [model.preparations[v] for v in np.flatnonzero(views)]
    options = model.options.model_copy(update={"n_clusters": parts, "alternative": 0})
    known, journal = _known_among(fit, rows, options.most_clusters), Journal(options, callback)

    journal.report("preparing")
    prepared, batches = prepare_views(dataset, options, known, like=like)
    try:
        task = set_task(prepared, options, device, TUNING)
    except InputError as error:
        raise InputError(f"Cluster {cluster} cannot be split. {error}") from None
    learned = learn(task, journal)
    count = count_clusters(task, learned, journal.report)
    found = search(task, learned, count.n_clusters, journal)
    refined = refine(task, learned, found, journal)

    journal.report("labelling")
    predictor, k = fit_predictor(task, refined), count.n_clusters
    labels = predictor.label(prepared, device)[0]
    sizes = np.bincount(labels + 1, minlength=k + 1)[1:]
    if np.count_nonzero(sizes) < 2:
        raise InputError(
            f"Cluster {cluster} cannot be split: a fit of its {len(rows)} samples finds nothing "
            "that tells them apart."
        )
    members = as_members(torch.from_numpy(labels[task.rows]), k)
    densities = fit_mixture(take_samples(fit.prepared, rows[task.rows], used), members)
    split = Split(pieces, views, prepared.preparations, batches, task.choice, predictor, densities)
    warnings = []
    if count.structure and not count.structure.found:
        warnings.append(
            f"The cluster that was split, {cluster}, shows no structure: no number of parts fits "
            "much better than it would fit noise. It was cut in two all the same."
        )
    ranks = np.argsort(np.argsort(-sizes, kind="stable"))
    classes: list[Name] = name_clusters(labels, known, k) if known else [None] * k
    return SplitFit(split, ranks, classes, warnings)


def _known_among(fit: Fit, rows: np.ndarray, most: int) -> Groups | None:
    """The classes that lie mostly in these rows. A single one says nothing about how to split."""
    if fit.known is None:
        return None
    codes, classes = classes_within(fit.known.codes, rows, most)
    if len(classes) < 2:
        return None
    return fit.known._replace(names=[fit.known.names[c] for c in classes], codes=codes)
