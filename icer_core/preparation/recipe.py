"""Each view's recipe, decided by the evidence in its values. It loads little, for previews."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from icer_core.data.dataset import Dataset
from icer_core.data.rows import Matrix, stored_values
from icer_core.options import EVERY_VIEW, DepthRule, GapRule, Kind, Options, Transform
from icer_core.preparation.gaps import are_below_detection
from icer_core.preparation.kinds import (
    are_mostly_whole,
    column_deviations,
    column_means,
    excerpt,
    is_sparse,
    kind_of,
    some_rows,
)
from icer_core.preparation.loading import load_makes_the_groups, weigh_level
from icer_core.preparation.marks import find_codes, find_end_mark, is_among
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


class Treatment(NamedTuple):
    """A recipe, with what else it takes to carry it out.

    Attributes
    ----------
    marks : Every number that stands for a gap, also those that only new samples may hold.
    all_low : Whether the gaps are below detection by the user's word, against the evidence.
    """

    recipe: Recipe
    stays_sparse: bool
    marks: Sequence[float] = ()
    all_low: bool = False


def describe_view(rows: Matrix, is_mixed: bool = False) -> Recipe:
    """What a fit with no options will do to a view that has these observed rows."""
    return decide_treatment(rows, Wishes("mixed" if is_mixed else None)).recipe


def decide_treatments(dataset: Dataset, options: Options) -> list[Treatment]:
    """Of each view, in a fit with these options."""
    return [
        decide_treatment(rows, Wishes.of(options, name, name in dataset.levels))
        for name, rows in zip(dataset.view_names, dataset.observed, strict=True)
    ]


def decide_treatment(rows: Matrix, wishes: Wishes) -> Treatment:
    """Each step by the user's wish, or else by the evidence."""
    marks, held = _marks(rows, wishes)
    if not rows.shape[0]:
        recipe = as_recipe(wishes.kind or "continuous", "none", "none", "random", held, 0, False)
        return Treatment(recipe, False, marks)
    stays_sparse = not _asks_dense(rows, wishes, held) and is_sparse(rows)
    if stays_sparse or wishes.kind == "text":
        recipe = _for_unit_rows(rows, wishes, held, stays_sparse)
        return Treatment(recipe, stays_sparse, marks, wishes.gaps == "low")
    values = excerpt(rows)
    values[is_among(values, held)] = np.nan
    if wishes.gap_mark is None and (end := find_end_mark(values)) is not None:
        marks, held = [end, *marks], [end, *held]
        values[values == end] = np.nan
    kind = wishes.kind or kind_of(rows, values, held)
    transform: Transform = "none"
    depth: DepthRule = "none"
    gaps: GapRule = "random"
    if kind in ("counts", "continuous") and not np.isnan(values).all():
        kind, transform, depth = _scale_and_depth(values, kind, wishes)
        gaps = "low" if are_below_detection(values) else "random"
    steps = wishes.transform or transform, wishes.depth or depth, wishes.gaps or gaps
    recipe = as_recipe(kind, *steps, held, float(np.isnan(values).mean()), False)
    return Treatment(recipe, False, marks, wishes.gaps == "low" and gaps != "low")


def smallest_amount(values: np.ndarray) -> float:
    """What one count is to counts. Below it the logs flatten, so that 0 has one."""
    positive = values[values > 0]
    if not positive.size:
        return 1.0
    return max(float(np.quantile(positive, 0.05, method="lower")), _LEAST_AMOUNT)


def _marks(rows: Matrix, wishes: Wishes) -> tuple[list[float], list[float]]:
    """The numbers that stand for a gap, and those of them to name, with the commonest first."""
    if wishes.gap_mark is not None:
        given = [] if wishes.gap_mark == "none" else [float(wishes.gap_mark)]
        return given, given
    if not rows.shape[0]:
        return [], []
    counts, marks, _ = find_codes(rows)
    return marks, sorted((x for x in marks if x in counts), key=lambda x: -counts[x])


def _asks_dense(rows: Matrix, wishes: Wishes, marks: list[float]) -> bool:
    """Ratios and a limit of detection would move a sparse view's zeros, which are values."""
    if wishes.depth == "ratios" or wishes.gap_mark == 0 or wishes.kind == "mixed":
        return True
    return wishes.gaps == "low" and _count_gaps(rows, marks) > 0


def _count_gaps(rows: Matrix, marks: list[float]) -> int:
    values = stored_values(rows)
    n_unstored = rows.shape[0] * rows.shape[1] - values.size if 0 in marks else 0
    return int(np.count_nonzero(np.isnan(values) | is_among(values, marks)) + n_unstored)


def _for_unit_rows(rows: Matrix, wishes: Wishes, marks: list[float], stays_sparse: bool) -> Recipe:
    kind = wishes.kind or kind_of(rows, None, marks)
    transform = wishes.transform or ("roots" if kind in ("counts", "text") else "none")
    keeps_level = kind == "continuous"
    if kind in ("binary", "counts"):
        some = sparse.csr_array(some_rows(rows))
        some.data[is_among(some.data, marks)] = np.nan
        # A gene is seldom mutated twice, but it is often read twice.
        are_events = np.count_nonzero(some.data > 1) < 0.1 * np.count_nonzero(some.data)
        keeps_level = bool(are_events) and load_makes_the_groups(some)
    depth = wishes.depth or ("none" if keeps_level else "totals")
    share = _count_gaps(rows, marks) / (rows.shape[0] * rows.shape[1])
    steps = kind, transform, depth, wishes.gaps or "random"
    return as_recipe(*steps, marks, share, depth == "totals", stays_sparse)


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
    greatest = np.nan_to_num(values).max(axis=0)
    return are_mostly_whole(small) and bool(np.median(greatest) < 0.7 * greatest.max())


def as_recipe(
    kind: Kind,
    transform: Transform,
    depth: DepthRule,
    gaps: GapRule,
    marks: Sequence[float] | None,
    gap_share: float,
    unit_rows: bool,
    stays_sparse: bool = False,
) -> Recipe:
    steps = [_KINDS[kind]]
    if marks:
        steps.append(f"{' or '.join(f'{mark:g}' for mark in marks)} taken as a gap")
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
        treated = "filled with 0" if stays_sparse and gaps == "mean" else _GAPS[gaps]
        steps.append(f"{share} of values {treated}")
    return {
        "kind": kind,
        "transform": transform,
        "depth": depth,
        "gaps": gaps,
        "gap_mark": marks[0] if marks else None,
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
