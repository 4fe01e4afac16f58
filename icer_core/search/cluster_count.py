"""How many clusters there are, from the best candidate of a small search for each number.

The rule takes the highest modularity, among the numbers whose last cluster adds likelihood. It goes
up where more clusters still come apart cleanly, and down where those are not found again but fewer
are. ``benchmarks.counts`` scores it.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from torch import Tensor

from icer_core.equations.partitions import adjusted_rand, cross_table
from icer_core.reports.counts import Candidate, CountChoice
from icer_core.search.sweep import Sweep

_IDLE_GAIN = 0.15  # of the likelihood per cluster so far: what a cut through a round one may add
_CLEAN = 0.9  # the separation above which clusters lie apart
_COSTLY_CUT = 0.5  # of one cluster's closest edges: what a cut loses where there is no gap
_FOUND_AGAIN = 0.75  # ARI. From 0.7 to 0.8 the tuning sets score alike
_KEPT_AGREEMENT = 0.7  # with less, a small set of many classes would fall back to two
_PLATEAU = 0.92  # of the chosen modularity, above which a finer number is sound too
_LEVEL = 3  # times the next cluster's likelihood, which the last one of a coarser level adds
_MOST_SUBSETS, _FRACTION = 3, 0.7  # as the fewest refits of stability
_BEYOND_DOUBT = 0.15  # in ARI: this halves the subsets, and no tuning set then scores less


def choose_cluster_count(
    sweep: Sweep, labels: dict[int, Tensor], rng: np.random.Generator
) -> tuple[int, list[Candidate], CountChoice]:
    """``labels`` has the sweep's clustering for each number from 2 on."""
    candidates = {k: _measure(sweep, own, k) for k, own in labels.items()}
    n = len(labels[2])

    @cache
    def subset(number: int) -> tuple[np.ndarray, Sweep]:
        rows = rng.permutation(n)[: max(round(_FRACTION * n), 2)]
        return rows, sweep.among(rows)

    @cache
    def found_again(k: int) -> float:
        """The mean ARI with searches of subsets, of which one will do if it leaves no doubt."""
        own, found = labels[k].cpu().numpy(), []
        for rows, again in map(subset, range(_MOST_SUBSETS)):
            table = cross_table(own[rows], again.cluster(k).cpu().numpy(), (k, k))
            found.append(adjusted_rand(table))
            if abs(np.mean(found) - _FOUND_AGAIN) > _BEYOND_DOUBT:
                break
        candidates[k]["found_again"] = mean = float(np.mean(found))
        return mean

    k, reason = decide(candidates, found_again)
    other = [j for j in _other_levels(candidates, k) if found_again(j) >= _FOUND_AGAIN]
    return k, [*candidates.values()], {"reason": reason, "other": other}


def decide(
    candidates: dict[int, Candidate], found_again: Callable[[int], float]
) -> tuple[int, str]:
    """The number, and the reason: the step of the rule that decided, with its figures."""
    modularity = {k: candidates[k]["modularity"] for k in _adding_likelihood(candidates)}
    peak, *rest = sorted(modularity, key=lambda k: -modularity[k])
    best = f"Neighbours stay together best in {peak} clusters"
    if any(c["modularity"] > modularity[peak] for c in candidates.values()):
        best += ", of the numbers whose last cluster adds likelihood"
    best += f", with a modularity of {modularity[peak]:.2f}."

    # Modularity merges clusters that are smaller than a neighbourhood, however far apart they lie.
    clean = max((k for k in modularity if k >= peak and _is_clean(candidates, k)), default=None)
    if clean == peak:
        return peak, best
    if clean:
        return clean, (
            f"{clean} clusters are the most that come apart cleanly, with a separation of "
            f"{candidates[clean]['separation']:.2f}."
        )

    # It also finds communities in what is only a gradient, or the style of one view.
    enough = _KEPT_AGREEMENT * (candidates[peak]["agreement"] or 0)
    fewer = [k for k in rest if k < peak and (candidates[k]["agreement"] or 0) >= enough]
    if fewer and found_again(peak) < _FOUND_AGAIN:
        for k in fewer:
            if found_again(k) >= _FOUND_AGAIN:
                return k, (
                    f"{k} clusters are found again in parts of the samples, with an ARI of "
                    f"{found_again(k):.2f}. Neighbours stay together better in {peak}, but those "
                    f"are found again with only {found_again(peak):.2f}."
                )
    return peak, best


def _measure(sweep: Sweep, labels: Tensor, k: int) -> Candidate:
    quality = sweep.quality(labels, k)
    return {
        "n_clusters": k,
        "modularity": quality.modularity,
        "separation": quality.separation,
        "likelihood": quality.likelihood,
        "noise_modularity": None,
        "noise_likelihood": None,
        "found_again": None,
        "agreement": sweep.agreement(labels, k),
    }


def _gains(candidates: dict[int, Candidate]) -> dict[int, float]:
    """The likelihood that each number adds to the best of the smaller ones."""
    best = np.maximum.accumulate([c["likelihood"] for c in candidates.values()])
    return dict(zip(candidates, np.diff(best, prepend=0).tolist(), strict=True))


def _adding_likelihood(candidates: dict[int, Candidate]) -> list[int]:
    """Modularity cuts up a round cluster of few dimensions, which adds next to none."""
    gains, numbers = _gains(candidates), [2]
    for k in [*candidates][1:]:
        last = numbers[-1]
        if gains[k] >= _IDLE_GAIN * candidates[last]["likelihood"] / (last - 1):
            numbers.append(k)
    return numbers


def _is_clean(candidates: dict[int, Candidate], k: int) -> bool:
    """Whether the clusters lie apart, and one cut more would go through many edges."""

    def cut(j: int) -> float:
        return j * (1 - candidates[j]["separation"]) if j in candidates else np.inf

    return candidates[k]["separation"] > _CLEAN and cut(k + 1) - cut(k) > _COSTLY_CUT


def _other_levels(candidates: dict[int, Candidate], chosen: int) -> list[int]:
    """The fewest clusters that lie far apart, and the most that keep the modularity."""
    gains, plateau = _gains(candidates), _PLATEAU * candidates[chosen]["modularity"]
    coarser = [
        k
        for k in range(2, chosen)
        if candidates[k]["separation"] > _CLEAN
        and gains[k] > _LEVEL * max(gains[j] for j in range(k + 1, chosen + 1))
    ]
    finer = [
        k
        for k in _adding_likelihood(candidates)
        if k > chosen and candidates[k]["modularity"] > plateau
    ]
    return coarser[:1] + finer[-1:]
