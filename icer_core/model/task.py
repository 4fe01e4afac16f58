"""All that decides a clustering: the samples that it is made from, their views and the options."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch

from icer_core.errors import InputError
from icer_core.model.view_choice import ViewChoice, choose_views
from icer_core.network.loop import ViewNumbers
from icer_core.network.samples import Samples, informative_samples, take_samples
from icer_core.network.tuning import Tuning
from icer_core.options import Options
from icer_core.preparation.landmarks import draw_rows, with_known
from icer_core.preparation.prepared import Prepared
from icer_core.search.rare_groups import rare_rows
from icer_core.search.views import Weights

_LANDMARKS_PER_CLUSTER = 30
_FEWEST_PAIRED = 10  # samples that must have a view and another, for the two to be aligned


@dataclass(frozen=True, eq=False)
class Task:
    """``rows`` are the samples to train on, in random order.

    ``known`` has the class of each of them, or -1, if those are to guide the search. A refit
    keeps to its rows, but a whole fit ``may_draw_more`` to learn from.
    """

    prepared: Prepared
    options: Options
    choice: ViewChoice
    rows: np.ndarray
    known: np.ndarray | None
    device: torch.device
    tuning: Tuning
    may_draw_more: bool = False

    @property
    def guidance(self) -> np.ndarray | None:
        """The ``known`` classes, or None if no sample has one."""
        return self.known if self.known is not None and (self.known >= 0).any() else None

    @cached_property
    def views(self) -> ViewNumbers:
        """The views in use, in the order in which the network and the search take them."""
        return ViewNumbers(self.prepared.view_order(self.choice.used), len(self.choice.used))

    @cached_property
    def weights(self) -> Weights:
        return self.choice.weights(self.views.numbers, self.device)

    @cached_property
    def samples(self) -> Samples:
        return take_samples(self.prepared, self.rows, self.views.numbers, self.device)

    @cached_property
    def informative(self) -> Samples:
        """The samples as the search sees them."""
        return informative_samples(self.prepared, self.rows, self.views.numbers, self.samples)

    def samples_to_learn_from(self) -> Samples:
        """A sample with one view teaches nothing of what the views share, so the default takes
        those with several. A view that hardly any of them have is learnt from its own samples.
        """
        if self.options.preset == "paper":
            return self.samples
        views, rows = self.views.numbers, self.rows
        if self.may_draw_more:
            rng = np.random.default_rng([self.options.seed, 11])
            rows = rng.permutation(self.prepared.sample_order(views))
        mask = self.prepared.mask[rows][:, views]
        paired = mask.sum(axis=1) > 1
        unpaired_views = mask[paired].sum(axis=0) < _FEWEST_PAIRED
        rows = rows[paired | mask[:, unpaired_views].any(axis=1)][: self.tuning.learning_samples]
        return take_samples(self.prepared, rows, views, self.device)

    def with_views(self, used: np.ndarray) -> "Task":
        """On the same samples, each of which has one of these views."""
        return replace(self, choice=replace(self.choice, used=used))


def set_task(prepared: Prepared, options: Options, device: torch.device, tuning: Tuning) -> Task:
    """Choose the views, and the samples: all for the paper's preset, and else a bounded number."""
    choice = choose_views(prepared, options, device, tuning)
    views, rng = prepared.view_order(choice.used), np.random.default_rng(options.seed)
    n_usable = int(prepared.mask[:, views].any(axis=1).sum())
    if n_usable < (2 if options.n_clusters == "auto" else options.n_clusters):
        raise InputError(
            f"n_clusters is {options.n_clusters}, but only {n_usable} samples have a view that "
            "agrees with the other views. Ask for fewer clusters, or set view_weights."
        )
    limit = max(tuning.landmarks, _LANDMARKS_PER_CLUSTER * options.most_clusters)
    rows = draw_rows(prepared, views, n_usable if options.preset == "paper" else limit, rng)
    if len(rows) < n_usable:
        rare = rare_rows(prepared, views, rows, rng, device, tuning)
        rows = rng.permutation(np.concatenate([rows, rare]))
        rows = with_known(prepared, views, rows, tuning.landmarks // 5, rng)
    return Task(prepared, options, choice, rows, prepared.known_among(rows), device, tuning, True)
