"""Each view's recipe, decided by the evidence in its values. It loads little, for previews."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from icer_core.data.rows import Matrix, stored_values
from icer_core.options import EVERY_VIEW, DepthRule, GapRule, Kind, Options, Transform
from icer_core.preparation.gaps import are_below_detection, find_mark
from icer_core.preparation.kinds import (
    column_deviations,
    column_means,
    excerpt,
    is_sparse,
    kind_of,
    some_rows,
)
from icer_core.preparation.loading import load_makes_the_groups, weigh_level
from icer_core.reports.views import Recipe

_FEWEST_VALUES = 20  # distinct ones. No amount was added to the codes of a scale
_LEAST_AMOUNT = 1e-30  # float32 could not divide by much less
_MINOR = 0.1  # a level with less of a feature's variance is little to lose


class Wishes(NamedTuple):
    """The steps that the user has chosen. A ``gap_mark`` of "none" says that there is none."""

    kind: Kind | None = None
    transform: Transform | None = None
    depth: DepthRule | None = None
    gaps: GapRule | None = None
    gap_mark: float | str | None = None

    @classmethod
    def of(cls, options: Options, view: str, is_mixed: bool) -> "Wishes":
        """A wish for every view passes over the mixed ones, whose columns have different units."""
        kind = options.view_kinds.get(view, "mixed" if is_mixed else None)
        everywhere = view if kind == "mixed" else EVERY_VIEW
        transforms, depths = options.view_transforms, options.view_depths
        gaps, marks = options.view_gaps, options.view_gap_marks
        return cls(
            kind,
            transforms.get(view, transforms.get(everywhere)),
            depths.get(view, depths.get(everywhere)),
            gaps.get(view, gaps.get(everywhere)),
            marks.get(view, marks.get(everywhere)),
        )


def describe_view(rows: Matrix, is_mixed: bool = False) -> Recipe:
    """What a fit with no options will do to a view that has these observed rows."""
    return decide_recipe(rows, Wishes("mixed" if is_mixed else None))


def stays_sparse(rows: Matrix, wishes: Wishes) -> bool:
    """A sparse view's zeros are values, so a wish about its gaps makes it dense."""
    asks_dense = wishes.gaps == "low" or wishes.gap_mark == 0 or wishes.kind == "mixed"
    return not asks_dense and is_sparse(rows)


def decide_recipe(rows: Matrix, wishes: Wishes) -> Recipe:
    mark = None if wishes.gap_mark in (None, "none") else float(wishes.gap_mark or 0)
    if not rows.shape[0]:
        return as_recipe(wishes.kind or "continuous", "none", "none", "random", mark, 0, False)
    if stays_sparse(rows, wishes) or wishes.kind == "text":
        return _for_unit_rows(rows, wishes, mark)
    values = excerpt(rows)
    if wishes.gap_mark is None:
        mark = find_mark(values)
    if mark is not None:
        values[values == np.float32(mark)] = np.nan
    kind = wishes.kind or kind_of(rows, values, mark)
    transform: Transform = "none"
    depth: DepthRule = "none"
    gaps: GapRule = "random"
    if kind in ("counts", "continuous") and not np.isnan(values).all():
        kind, transform, depth = _scale_and_depth(values, kind, wishes)
        gaps = "low" if are_below_detection(values) else "random"
    steps = wishes.transform or transform, wishes.depth or depth, wishes.gaps or gaps
    return as_recipe(kind, *steps, mark, float(np.isnan(values).mean()), False)


def smallest_amount(values: np.ndarray) -> float:
    """What one count is to counts. Below it the logs flatten, so that 0 has one."""
    positive = values[values > 0]
    if not positive.size:
        return 1.0
    return max(float(np.quantile(positive, 0.05, method="lower")), _LEAST_AMOUNT)


def _for_unit_rows(rows: Matrix, wishes: Wishes, mark: float | None) -> Recipe:
    kind, values = wishes.kind or kind_of(rows, None, mark), stored_values(rows)
    transform = wishes.transform or ("roots" if kind in ("counts", "text") else "none")
    keeps_level = kind == "continuous"
    if kind in ("binary", "counts"):
        some = sparse.csr_array(some_rows(rows))
        # A gene is seldom mutated twice, but it is often read twice.
        are_events = np.count_nonzero(some.data > 1) < 0.1 * np.count_nonzero(some.data)
        keeps_level = bool(are_events) and load_makes_the_groups(some)
    depth = wishes.depth or ("none" if keeps_level else "totals")
    n_gaps = np.count_nonzero(np.isnan(values))
    n_gaps += 0 if mark is None else np.count_nonzero(values == np.float32(mark))
    share = n_gaps / (rows.shape[0] * rows.shape[1])
    return as_recipe(kind, transform, depth, wishes.gaps or "random", mark, share, depth != "none")


def _scale_and_depth(
    values: np.ndarray, kind: Kind, wishes: Wishes
) -> tuple[Kind, Transform, DepthRule]:
    """Amounts take logs where their samples differ in depth, or their features by magnitudes."""
    spread = _magnitudes_spanned(values)
    may_be_amounts = wishes.kind is None and wishes.transform is None and spread > 0.6
    is_fine = len(np.unique(values[:100])) > _FEWEST_VALUES
    level = None
    if kind == "counts" or (may_be_amounts and is_fine):
        level = weigh_level(values, smallest_amount(values))
    if is_fine and level and level.is_loading:
        return "counts", "logs", "ratios"
    if kind == "continuous":
        level = weigh_level(values, 0) if is_fine else None
        return kind, "none", "ratios" if level and level.is_loading else "none"
    if level and _were_counted(values):
        # Counting always has a depth. Among few features it is taken out only where it shows.
        shows = level.has_many_features or (level.stands_out and level.unevenness < 0.5)
        return kind, "logs", "ratios" if shows and not level.makes_the_groups else "none"
    if level and level.has_many_features and level.has_distinct_features and spread > 1.2:
        return kind, "logs", "ratios" if level.share < _MINOR else "none"
    return kind, "roots", "none"


def _magnitudes_spanned(values: np.ndarray) -> float:
    """The deviation of the logs of the features' means, if their noise grows with them, or 0."""
    means, deviations = column_means(values), column_deviations(values)
    if np.nanmin(values) < 0 or np.count_nonzero(deviations) < 3:
        return 0.0
    sizes, noises = (np.log(x[deviations > 0]) for x in (means, deviations))
    covariance = np.cov(sizes, noises)
    grows = covariance[0, 1] > 0.45 * covariance[0, 0]  # at least with their roots, as in counting
    return float(sizes.std()) if grows else 0.0


def _were_counted(values: np.ndarray) -> bool:
    """Whether the small values lie near whole numbers, and no ceiling holds, as it does pixels."""
    small = values[(values > 0.5) & (values < 8)]
    small = small if small.size >= 10 else values[values > 0.5]
    near_whole = np.count_nonzero(abs(small - small.round()) < 0.1)  # a fifth of them by chance
    greatest = np.nan_to_num(values).max(axis=0)
    return bool(near_whole > small.size / 2 and np.median(greatest) < 0.7 * greatest.max())


def as_recipe(
    kind: Kind,
    transform: Transform,
    depth: DepthRule,
    gaps: GapRule,
    gap_mark: float | None,
    gap_share: float,
    unit_rows: bool,
) -> Recipe:
    steps = [_KINDS[kind]]
    if gap_mark is not None:
        steps.append(f"{gap_mark:g} taken as a gap")
    if unit_rows:
        steps.append("each sample scaled to the same length")
    elif depth == "totals":
        steps.append("size factors by the samples' totals")
    elif depth == "ratios" and (kind == "counts" or transform != "none"):
        steps.append("size factors by the ratios to a typical sample")
    elif depth == "ratios":
        steps.append("each sample's loading subtracted")
    elif kind != "mixed":
        steps.append("each sample's overall level kept")
    if transform != "none":
        steps.append("logs" if transform == "logs" else "square roots")
    if gap_share:
        share = f"{gap_share:.0%}" if gap_share >= 0.01 else "under 1%"
        steps.append(f"{share} of values {_GAPS[gaps]}")
    return {
        "kind": kind,
        "transform": transform,
        "depth": depth,
        "gaps": gaps,
        "gap_mark": gap_mark,
        "gap_share": round(gap_share, 6),
        "words": "; ".join(steps),
    }


def with_removed(recipe: Recipe, removed: str | None) -> Recipe:
    """With the words on the batches and covariates whose effects were ``removed``."""
    return {**recipe, "words": f"{recipe['words']}; {removed}"} if removed else recipe


_KINDS: dict[Kind, str] = {
    "continuous": "continuous values",
    "counts": "counts or other amounts",
    "binary": "zeros and ones",
    "text": "counts of words",
    "mixed": "numbers and categories",
}
_GAPS: dict[GapRule, str] = {
    "random": "taken as missing at random",
    "low": "taken as below detection",
    "mean": "filled with their feature's mean",
}
