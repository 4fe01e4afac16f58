"""How many clusters there are, judged from quick clusterings of the neighbour graphs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from icer_core.data.dataset import Matrix
from icer_core.reports import Candidate
from icer_core.search.mixture import log_likelihood, whiten_views
from icer_core.search.neighbours import Graph, Neighbours, modularity, normalised_cut
from icer_core.search.partition import as_members
from icer_core.search.quick import quick_clustering
from icer_core.search.tuning import TUNING
from icer_core.search.views import Views

_ROWS, _ROWS_PER_CLUSTER = 2000, 30
_FEWEST_MEMBERS = 5
_CLOSEST = 5
_CLEANLY_SEPARATE, _COSTLY_CUT = 0.9, 0.5
_APART = 0.99
_IDLE_GAIN = 0.15


class Choice(NamedTuple):
    """``structured`` is False where Gaussian noise would give about the same evidence, and
    ``joint`` where features that are shuffled one by one would.
    """

    n_clusters: int
    candidates: list[Candidate]
    structured: bool = True
    joint: bool = True


def rows_needed(max_clusters: int) -> int:
    return max(_ROWS, _ROWS_PER_CLUSTER * max_clusters)


def shuffle_features(rows: Matrix, rng: np.random.Generator) -> Matrix:
    """Noise with the features' own distributions: each column in an order of its own."""
    if isinstance(rows, np.ndarray):
        return rng.permuted(rows, axis=0)
    cells = rows.tocsc()
    places = [rng.choice(rows.shape[0], n, replace=False) for n in np.diff(cells.indptr) if n]
    cells.indices = np.concatenate([cells.indices[:0], *places], dtype=cells.indices.dtype)
    return cells.tocsr()


@torch.no_grad()
def choose_cluster_count(
    views: Views, shuffled: Views, weights: Tensor, max_clusters: int, generator: torch.Generator
) -> Choice:
    """Every sample has one of the prepared ``views``, which ``shuffled`` gives again as noise."""
    counts = range(2, int(np.clip(views.n_samples // _FEWEST_MEMBERS, 2, max_clusters)) + 1)
    noise = views.map(
        lambda x: torch.empty_like(x).normal_(generator=generator) * x.square().mean(dim=0).sqrt()
    )
    candidates: list[Candidate] = [
        {
            "n_clusters": k,
            "modularity": found[0],
            "separation": found[1],
            "likelihood": found[2],
            "noise_modularity": chance[0],
            "noise_likelihood": chance[2],
        }
        for k, found, chance in zip(
            counts,
            _evidence(views, weights, counts, generator),
            _evidence(noise, weights, counts, generator),
            strict=True,
        )
    ]
    best = _pick(candidates)
    if not _beats(best, max(c["noise_modularity"] for c in candidates), best["noise_likelihood"]):
        return Choice(2, candidates, structured=False)
    # Skewed or discrete noise is lumpier than Gaussian noise.
    k = best["n_clusters"]
    [(by_chance, _, gain_by_chance)] = _evidence(shuffled, weights, range(k, k + 1), generator)
    joint = best["separation"] > _APART or _beats(best, by_chance, gain_by_chance)
    return Choice(k, candidates, joint=joint)


def _beats(found: Candidate, modularity: float, likelihood: float) -> bool:
    return (
        found["modularity"] > modularity + 0.05
        or found["likelihood"] > 1.5 * max(likelihood, 0) + 0.3
    )


def _pick(candidates: list[Candidate]) -> Candidate:
    """The highest modularity, with corrections for its two known faults."""
    top = max(candidates, key=lambda c: c["modularity"])
    # It merges clusters that are smaller than a neighbourhood, however far apart they lie.
    # Such clusters come apart cleanly, and one cut more goes through many edges.
    cuts = [c["n_clusters"] * (1 - c["separation"]) for c in candidates]
    next_cuts = np.diff(cuts, append=np.inf)
    for i in range(candidates.index(top), len(candidates)):
        if candidates[i]["separation"] > _CLEANLY_SEPARATE and next_cuts[i] > _COSTLY_CUT:
            top = candidates[i]

    # It cuts up a round cluster of few dimensions, which adds next to no likelihood.
    def suffices(coarser: Candidate) -> bool:
        per_cluster = coarser["likelihood"] / (coarser["n_clusters"] - 1)
        extra = top["n_clusters"] - coarser["n_clusters"]
        finer = candidates[candidates.index(coarser) : candidates.index(top) + 1]
        gains = np.diff(np.maximum.accumulate([c["likelihood"] for c in finer]))
        return not extra or gains.max() < _IDLE_GAIN * per_cluster

    return next(filter(suffices, candidates))


def _evidence(
    views: Views, weights: Tensor, counts: range, generator: torch.Generator
) -> Iterator[tuple[float, float, float]]:
    """For each count: modularity, separation, and the likelihood gained over one cluster."""

    def graph(points: Views, reach: float) -> Graph:
        neighbours = [int(max(reach * len(x) ** 0.5, _CLOSEST)) for x in points.points]
        return Neighbours(points, neighbours).graph(weights)

    def hard(members: Tensor) -> Tensor:
        return as_members(members.argmax(dim=1), members.shape[1])

    def likelihood(members: Tensor) -> float:
        return float(log_likelihood(views, members, weights, TUNING))

    # A fine clustering shows which directions are noise, without favouring any one count.
    plain = graph(views, 0.6)
    tried = quick_clustering(views, weights, plain, counts[::2], generator)
    whitened = whiten_views(views, max(tried, key=lambda m: float(modularity(plain, hard(m))))[0])
    # The judges are graphs of the plain views, since whitened ones would favour that clustering.
    closest, wide = graph(views, 0), graph(views, 0.8)
    as_one = likelihood(weights.new_ones(1, 1, views.n_samples))
    for members in quick_clustering(views, weights, graph(whitened, 0.6), counts, generator):
        yield (
            float(modularity(wide, hard(members))),
            1 - float(normalised_cut(closest, hard(members))),
            likelihood(members) - as_one,
        )
