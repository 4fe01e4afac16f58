"""Which terms of a design have an effect on a view, beyond the groups and beyond chance."""

from collections.abc import Mapping
from functools import cache

import numpy as np
from scipy import special

from icer_core.preparation.design import Design

_FAINT = 1e-3  # of the largest singular value: a group that the terms explain counts for nothing


def terms_shown(
    points: np.ndarray, design: Design, members: np.ndarray, levels: Mapping[str, float]
) -> list[str]:
    """At each term's level of significance.

    By backward elimination, since each of two like columns looks idle beside the other.

    A column that the others determine, as plates do their site, cannot be tested beside them. It is
    left out of their tests, and has an effect if they do.
    """
    points = points[:, points.std(axis=0) > 1e-5].astype(float)
    if not points.size:
        return []

    @cache
    def part(names: frozenset[str]) -> Design:
        return design.select([name for name in design.names if name in names])

    @cache
    def fitted(names: frozenset[str]) -> tuple[np.ndarray, int]:
        return _residual_squares(points, part(names), members)

    def adds_nothing(name: str, others: frozenset[str]) -> bool:
        return part(others | {name}).rank == part(others - {name}).rank

    kept = frozenset(name for name in design.names if not adds_nothing(name, frozenset()))
    varied = [name for name in design.names if name in kept]
    while kept:
        determined = [name for name in varied if name in kept and adds_nothing(name, kept)]
        doubts = {
            name: _p_value(fitted(kept), fitted(kept - {name}), len(points)) / levels[name]
            for name in varied
            if name in kept and name not in determined
        }
        if max(doubts.values(), default=0) >= 1:
            kept -= {max(doubts, key=doubts.__getitem__)}
        elif determined:
            kept -= {determined[-1]}
        else:
            break
    return [name for name in varied if name in kept or adds_nothing(name, kept)]


def _residual_squares(
    points: np.ndarray, design: Design, members: np.ndarray
) -> tuple[np.ndarray, int]:
    """What the terms and the groups leave of each axis, and how many parameters they have."""
    axes, lengths, _ = np.linalg.svd(design.within(members), full_matrices=False)
    axes, rest = axes[:, lengths > _FAINT * np.linalg.norm(members, 2)], design.within(points)
    squares = np.square(rest - axes @ (axes.T @ rest)).sum(axis=0)
    return squares + 1e-9, design.rank + axes.shape[1]


def _p_value(whole: tuple[np.ndarray, int], without: tuple[np.ndarray, int], n: int) -> float:
    """Each axis gets an F-test, and Fisher's method joins them."""
    gained, free = whole[1] - without[1], n - whole[1]
    if gained < 1 or free < 1:
        return 1.0
    p = special.fdtrc(gained, free, (without[0] / whole[0] - 1).clip(0) * free / gained)
    return float(special.chdtrc(2 * len(p), -2 * np.log(p + 1e-300).sum()))
