"""What the steps of a fit hand on: the answer, the candidates beside it, and its network."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from torch import Tensor

from icer_core.equations.partitions import adjusted_rand, cross_table
from icer_core.network.game import Contributions
from icer_core.network.networks import Network
from icer_core.network.tuning import Tuning
from icer_core.search.judge import Candidates
from icer_core.search.selection import Search

DISTINCT = 0.7  # the ARI below which two clusterings are different answers
_OWN_GROUPING = 0.25  # the ARI below which a view's own clustering is more than a blurred answer


class Searched(NamedTuple):
    """The default's ``search``, and its ``candidates`` with the best first."""

    search: Search
    candidates: Candidates


class Distinct(NamedTuple):
    """A candidate that came up in ``searched``, with its score less the one that it is held to."""

    labels: np.ndarray
    score: float
    searched: Searched


class Found(NamedTuple):
    """The (K, n) ``members`` of the answer, and the candidates if it was ``searched`` for.

    An answer that is ``final`` was chosen by the user, and refining does not move it.
    """

    members: Tensor
    searched: Searched | None = None
    final: bool = False

    @property
    def labels(self) -> np.ndarray:
        return self.members.argmax(dim=0).cpu().numpy()

    def others(
        self, answers: list[np.ndarray], tuning: Tuning, held_to: Tensor | None = None
    ) -> Iterator[Distinct]:
        """The candidates that differ from the ``answers`` and from each other.

        Their scores are less that of the labels that they are ``held_to``, or else the leader's.
        """
        if self.searched:
            search, candidates = self.searched
            baseline = (candidates if held_to is None else search.judge(held_to[None])).score[0]
            yield from _distinct(self.searched, answers, tuning, float(baseline))


class Refined(NamedTuple):
    """``start`` is the network before refining, and ``found`` the answer that ``network`` gives."""

    start: Network
    network: Network
    found: Found
    contributions: Contributions


def _distinct(
    searched: Searched, answers: list[np.ndarray], tuning: Tuning, baseline: float
) -> Iterator[Distinct]:
    """The runner-up comes first. Next are the views' own clusterings, which the judge seldom
    prefers, since the other views do not share them. Further runners-up come last.
    """
    labels, scores, owners = (x.cpu().numpy() for x in searched.candidates)
    scores = scores - baseline
    k, mask, seen = searched.search.n_clusters, searched.search.samples.mask, [*answers]

    def agreement(i: int, other: np.ndarray, among: np.ndarray | slice = slice(None)) -> float:
        return adjusted_rand(cross_table(labels[i][among], other[among], (k, k)))

    def new(numbers: list[int]) -> Iterator[Distinct]:
        for i in numbers:
            if all(agreement(i, other) < DISTINCT for other in seen):
                seen.append(labels[i])
                yield Distinct(labels[i], float(scores[i]), searched)

    close = np.flatnonzero(scores >= -tuning.alternative_margin).tolist()
    yield from islice(new(close), 1)
    for i in np.flatnonzero(owners >= 0).tolist():
        if agreement(i, answers[0], mask[:, owners[i]]) < _OWN_GROUPING and (
            scores[i] >= -tuning.own_view_margin
            or searched.search.is_clear_in(owners[i], searched.candidates.labels[i])
        ):
            yield from new([i])
    yield from new(close)
