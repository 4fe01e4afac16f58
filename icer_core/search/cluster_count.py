"""How many clusters there are, from the best candidate of a small search for each number."""

from collections.abc import Callable
from functools import cache

import numpy as np
import torch

from icer_core.equations.partitions import best_jaccard, cross_table
from icer_core.network.samples import Samples
from icer_core.reports.counts import Candidate, CountChoice
from icer_core.search.sweep import Sweep
from icer_core.search.views import Weights

_ROWS, _ROWS_PER_CLUSTER = 2000, 30
_FEWEST_MEMBERS = 5
_CLEANLY_SEPARATE, _COSTLY_CUT = 0.9, 0.5
_IDLE_GAIN = 0.15
_NEAR_TIE, _THRIFT = 0.02, 0.04
_REAL_GAIN = 1.5  # of likelihood, for each sample of a new cluster of the usual size
_PLATEAU, _RETURNS = 0.92, 0.6


def rows_needed(max_clusters: int) -> int:
    return max(_ROWS, _ROWS_PER_CLUSTER * max_clusters)


@torch.no_grad()
def choose_cluster_count(
    views: Samples, weights: Weights, max_clusters: int, rng: np.random.Generator
) -> tuple[int, list[Candidate], CountChoice]:
    """Every sample has one of the ``views``, and they come in random order."""
    counts = range(2, int(np.clip(len(views) // _FEWEST_MEMBERS, 2, max_clusters)) + 1)
    sweep = Sweep(views, weights, counts[-1], rng)
    labels = {k: sweep.cluster(k) for k in counts}
    candidates: list[Candidate] = [
        {
            "n_clusters": k,
            "modularity": quality.modularity,
            "separation": quality.separation,
            "likelihood": quality.likelihood,
            "noise_modularity": None,
            "noise_likelihood": None,
            "found_again": None,
        }
        for k, quality in ((k, sweep.quality(labels[k], k)) for k in counts)
    ]
    n_again = max(round(0.7 * len(views)), 2)
    again = Sweep(views.head(n_again), weights, counts[-1], rng)

    @cache
    def returns(k: int) -> float:
        """How well the weakest cluster is found again among 70% of the samples."""
        first, second = (x.cpu().numpy() for x in (labels[k][:n_again], again.cluster(k)))
        found = float(np.nan_to_num(best_jaccard(cross_table(first, second, (k, k)))).min())
        candidates[counts.index(k)]["found_again"] = found
        return found

    k, choice = _choose(candidates, returns)
    return k, candidates, choice


def _choose(
    candidates: list[Candidate], returns: Callable[[int], float]
) -> tuple[int, CountChoice]:
    """Each sentence of the reason names the measure that decided, and gives its figures."""
    peak, reason = _peak(candidates, returns)
    best, corrections = _correct(candidates, peak)
    reason += corrections
    other = []
    for ranked in (_coarser(candidates, best), _finer(candidates, best)):
        if found := next((k for k in ranked if returns(k) >= _RETURNS), None):
            other.append(found)
            reason += (
                f" {found} is sound too: {ranked[found]}, and its weakest cluster is found again "
                f"with a Jaccard index of {returns(found):.2f}."
            )
    return best["n_clusters"], {"reason": reason, "other": other}


def _peak(candidates: list[Candidate], returns: Callable[[int], float]) -> tuple[Candidate, str]:
    """The highest modularity, and the reason. A near tie favours few clusters that return well."""
    top, *rest = ranked = sorted(candidates, key=lambda c: -c["modularity"])
    near = [c for c in ranked if c["modularity"] > top["modularity"] - _NEAR_TIE]
    reason = (
        f"Neighbours stay together best in {top['n_clusters']} clusters, with a modularity of "
        f"{top['modularity']:.2f}"
    )
    if not rest:
        return top, f"{reason}. No other number was tried."
    if len(near) == 1:
        k, modularity = rest[0]["n_clusters"], rest[0]["modularity"]
        return top, f"{reason}. The next best is {k} ({modularity:.2f})."

    def merit(candidate: Candidate) -> float:
        k = candidate["n_clusters"]
        return candidate["modularity"] + _NEAR_TIE * returns(k) - _THRIFT * np.log(k)

    peak = max(near[:5], key=merit)
    others = ", ".join(f"{c['n_clusters']} ({c['modularity']:.2f})" for c in near[1:])
    reason += f", and nearly as well in {others}."
    if peak is not top:
        reason += (
            f" A near tie goes to few clusters that are found again, by modularity + {_NEAR_TIE} "
            f"* found again - {_THRIFT} * ln K. That is {merit(peak):.3f} for "
            f"{peak['n_clusters']}, against {merit(top):.3f} for {top['n_clusters']}."
        )
    return peak, reason


def _correct(candidates: list[Candidate], peak: Candidate) -> tuple[Candidate, str]:
    """For the two known faults of modularity, with the reason for any change."""
    best, reason = peak, ""
    # It merges clusters that are smaller than a neighbourhood, however far apart they lie.
    # Such clusters come apart cleanly, and one cut more goes through many edges.
    cuts = [c["n_clusters"] * (1 - c["separation"]) for c in candidates]
    next_cuts = np.diff(cuts, append=np.inf)
    for i in range(candidates.index(peak), len(candidates)):
        if candidates[i]["separation"] > _CLEANLY_SEPARATE and next_cuts[i] > _COSTLY_CUT:
            best = candidates[i]
    if best is not peak:
        reason += (
            f" But {best['n_clusters']} clusters still come apart cleanly, with a separation of "
            f"{best['separation']:.2f}"
        )
        if best is candidates[-1]:
            reason += ", and no more were tried."
        else:
            after = candidates[candidates.index(best) + 1]
            reason += f", which falls to {after['separation']:.2f} at {after['n_clusters']}."

    # It cuts up a round cluster of few dimensions, which adds next to no likelihood.
    gains = _gains(candidates)

    def suffices(coarser: Candidate) -> bool:
        further = gains[candidates.index(coarser) + 1 : candidates.index(best) + 1]
        per_cluster = coarser["likelihood"] / (coarser["n_clusters"] - 1)
        return not len(further) or further.max() < _IDLE_GAIN * per_cluster

    enough = next(filter(suffices, candidates))
    if enough is not best:
        most = gains[candidates.index(enough) + 1 : candidates.index(best) + 1].max()
        reason += (
            f" Yet {enough['n_clusters']} are enough: they gain a likelihood of "
            f"{enough['likelihood']:.2f}, and the most that a further cluster up to "
            f"{best['n_clusters']} adds is {most:.2f}."
        )
    return enough, reason


def _gains(candidates: list[Candidate]) -> np.ndarray:
    """The likelihood that each number adds to the best of the smaller ones."""
    return np.diff(np.maximum.accumulate([0, *(c["likelihood"] for c in candidates)]))


def _coarser(candidates: list[Candidate], best: Candidate) -> dict[int, str]:
    """Smaller numbers that come apart cleanly, and whose last cluster adds far more than the
    later ones do on average, each with its figures. The sharpest such step comes first.
    """
    gains, end, steps = _gains(candidates), candidates.index(best), []
    for i, c in enumerate(candidates[:end]):
        later = gains[i + 1 : end + 1].mean()
        step = gains[i] / (later + 1e-9)
        if c["separation"] > _CLEANLY_SEPARATE and step > 1.5:
            figures = (
                f"it has a separation of {c['separation']:.2f}, its last cluster adds a likelihood "
                f"of {gains[i]:.2f} where those up to {best['n_clusters']} add {later:.2f} "
                "on average"
            )
            steps.append((-step, c["n_clusters"], figures))
    return {k: figures for _, k, figures in sorted(steps)}


def _finer(candidates: list[Candidate], best: Candidate) -> dict[int, str]:
    """Larger numbers that keep the modularity and add likelihood, each with its figures. The
    largest comes first.
    """
    gains, found = _gains(candidates), {}
    for i in range(len(candidates) - 1, candidates.index(best), -1):
        k, modularity = candidates[i]["n_clusters"], candidates[i]["modularity"]
        if modularity > _PLATEAU * best["modularity"] and gains[i] * k > _REAL_GAIN:
            found[k] = (
                f"it has a modularity of {modularity:.2f} against {best['modularity']:.2f}, its "
                f"last cluster adds a likelihood of {gains[i]:.2f}"
            )
    return found
