"""From the arrays that a user gives to a ``Dataset``, or to a message that names the fault."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from icer_core.data import mixed
from icer_core.data.alignment import Joined, check_length, first_repeated, join, spelling_variants
from icer_core.data.dataset import Dataset, Matrix
from icer_core.data.frames import frame_part, is_pandas, mixed_part, series_part
from icer_core.data.inspection import Origin, SetAside
from icer_core.data.matching import Layout
from icer_core.data.outcomes import about_outcomes
from icer_core.data.parts import Part, in_sample_order, quoted
from icer_core.data.rows import blank_rows, take_rows
from icer_core.data.vectors import as_annotation, as_ids, as_true_classes, as_vector, check_text
from icer_core.data.view_checks import about_unlinked_views, check_view
from icer_core.errors import InputError

MAX_VIEWS = 32
# A model keeps this in ``read_with``. Without it, its files were read by the rules of 0.1.0.
READER = {"reader": 2}


def build_dataset(
    views: Any,
    mask: Any = None,
    sample_ids: Any = None,
    labels: Any = None,
    *,
    mixed_views: Container[str] = (),
    fitted: Layout | None = None,
) -> Dataset:
    """Check ``views``, a list or a dict of (N, d_v) matrices, and keep their observed rows.

    Without a mask, a row that is all NaN is a missing view. Data frames align on their index,
    which gives the sample IDs, and their columns give the feature names. As new samples for
    the model that was ``fitted``, each may hold other samples.
    """
    parts = [as_part(name, view, mixed_views, fitted) for name, view in name_views(views).items()]
    others = {} if mask is None else {"mask": mask_part(mask, parts)}
    for field, given in (("sample_ids", sample_ids), ("labels", labels)):
        if is_pandas(given):
            others[field] = series_part(field, given)
        elif given is not None:
            others[field] = Part(field, as_vector(field, given))
    joined = join([*parts, *others.values()], len(parts), must_overlap=fitted is None)
    placed: dict[str, Any] = dict.fromkeys(("mask", "sample_ids", "labels"))
    for field, (part, rows) in zip(others, joined.others, strict=True):
        if field == "mask":
            placed[field] = place_mask(part, rows, joined.n_samples, len(parts))
        else:
            check_length(part, joined.n_samples if rows is None else len(rows))
            placed[field] = in_sample_order(part, rows, joined.n_samples)
    if sample_ids is not None:
        joined = replace(joined, sample_ids=as_ids(placed["sample_ids"]))
    dataset = assemble(joined, placed["mask"], placed["labels"], fitted)
    return replace(dataset, warnings=(*joined.warnings, *dataset.warnings))


def as_part(name: str, view: Any, mixed_views: Container[str], fitted: Layout | None) -> Part:
    """A view in memory. It is mixed if it is named so, or if the model's view is."""
    if not is_pandas(view):
        return Part(name, as_matrix(name, view))
    if fitted and fitted.levels:
        known = fitted.view_for(name, map(str, view.columns if view.ndim == 2 else [view.name]))
        mixed_views = [name] if known in fitted.levels else mixed_views
    if name in mixed_views:
        return mixed_part(name, view)
    part = frame_part(name, view)
    return replace(part, values=as_matrix(name, part.values))


def assemble(
    joined: Joined, mask: np.ndarray | None, labels: np.ndarray | None, fitted: Layout | None
) -> Dataset:
    """The data set of the joined views. ``mask`` and ``labels`` are in the order of the samples."""
    check_view_count(joined.n_views)
    check_text("The sample IDs", joined.sample_ids or [])
    present = np.zeros((joined.n_samples, joined.n_views), bool)
    classes, class_names = as_true_classes(labels)
    dataset = Dataset([], [], present, joined.sample_ids, classes, class_names=class_names)
    feature_names, warnings, aside = [], [], list[SetAside]()
    for v, (view, samples) in enumerate(joined.views):
        check_text(f"The names of view {view.name!r}", [view.name, *(view.features or [])])
        rows, seen = _observed_rows(view, samples, None if mask is None else mask[:, v])
        if view.source or view.categories is not None:
            dataset.origins[view.name] = Origin(
                file=view.file, axis=view.axis, part_of=view.part_of
            )
        if view.categories is not None:
            cells = view.take(rows)
            encoded = _encode(cells, fitted)
            aside += _annotate_unfit(cells, encoded.unfit, seen, dataset)
            view = replace(cells, values=encoded.matrix(), features=encoded.features)
            rows = np.flatnonzero(~blank_rows(view.values))
            seen, dataset.levels[view.name] = seen[rows], encoded.levels
            warnings += encoded.warnings
        dataset.view_names.append(view.name)
        dataset.observed.append(observed := take_rows(view.values, rows))
        present[seen, v] = True
        feature_names.append(view.features)
        warnings += check_view(view, rows, observed, has_mask=mask is not None)
        warnings += [] if fitted else about_outcomes(replace(view, values=observed))
    if fitted is None:  # new samples may each have one view
        warnings += about_unlinked_views(dataset.view_names, present)
    return replace(
        dataset,
        warnings=(*warnings, *_about_samples(dataset, has_mask=mask is not None)),
        feature_names=feature_names if any(feature_names) else None,
        read_with=dict(READER),
        set_aside=tuple(aside),
    )


def _observed_rows(
    view: Part, samples: np.ndarray | None, marked: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that are observed, in the order of their samples, and those samples."""
    samples = np.arange(len(view)) if samples is None else samples
    rows = np.flatnonzero(~blank_rows(view.values) if marked is None else marked[samples])
    rows = rows[np.argsort(samples[rows], kind="stable")]
    return rows, samples[rows]


def _annotate_unfit(
    view: Part, reasons: Mapping[str, str], seen: np.ndarray, dataset: Dataset
) -> Iterator[SetAside]:
    """Add a mixed view's dates and remarks to the annotations."""
    for column, reason in reasons.items():
        own = Part(column, view.values[:, (view.features or []).index(column)])
        key = f"{column} ({view.file})" if column in dataset.annotations else column
        values = in_sample_order(own, seen, dataset.n_samples)
        dataset.annotations[key] = as_annotation(column, values)
        yield SetAside(file=view.file, name=column, axis="columns", reason=f"It holds {reason}.")


def _about_samples(dataset: Dataset, has_mask: bool) -> Iterator[str]:
    if count := int((~dataset.mask.any(axis=1)).sum()):
        doubt = " In the mask, 1 must mean observed." if has_mask else ""
        n_samples = dataset.n_samples
        yield f"{count} of {n_samples} samples have no view at all, and get label -1.{doubt}"
    if variants := spelling_variants(dataset.class_names or []):
        yield f"The labels {quoted(variants)} count as two classes. Spell one class alike."


def _encode(view: Part, fitted: Layout | None) -> mixed.Encoded:
    header = view.features or []
    if repeated := first_repeated(header):
        raise InputError(f"View {view.name!r} has two columns {repeated[0]!r:.60}. Rename one.")
    columns = dict(zip(header, view.values.T.tolist(), strict=True))
    if fitted and (known := fitted.view_for(view.name, header)) and known in fitted.levels:
        features = fitted.features(known) or []
        return mixed.encode_as(view.name, columns, features, fitted.levels[known])
    return mixed.encode(view.name, columns, view.categories or (), view.kept)


def check_view_count(n_views: int) -> None:
    if not 1 <= n_views <= MAX_VIEWS:
        raise InputError(
            f"Found {n_views} views. Give 1 to {MAX_VIEWS}, each a matrix of samples by "
            "features, such as view_0 and view_1."
        )


def as_matrix(name: str, view: Any) -> Matrix:
    try:
        if sparse.issparse(view):
            matrix = sparse.csr_array(view)
            if not matrix.has_canonical_format:
                matrix = matrix.copy()
                matrix.sum_duplicates()
        elif np.ma.isMaskedArray(view):
            matrix = np.ma.filled(view.astype(float), np.nan)
        else:
            matrix = np.asarray(view)
            is_numbers = matrix.dtype == object and not any(isinstance(x, str) for x in matrix.flat)
            matrix = matrix.astype(float) if is_numbers else matrix
    except (TypeError, ValueError) as error:
        raise InputError(
            f"View {name!r} is not a table of numbers ({error}). Keep only numeric columns."
        ) from None
    check_matrix(name, matrix)
    return matrix


def check_matrix(name: str, matrix: Matrix) -> None:
    if matrix.dtype.kind not in "biuf":
        raise InputError(
            f"View {name!r} holds values of type {matrix.dtype}. Convert them to real numbers."
        )
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise InputError(
            f"View {name!r} has shape {matrix.shape}. Give a matrix with a row per sample and a "
            "column per feature, and at least one of each."
        )


def place_mask(part: Part, rows: np.ndarray | None, n_samples: int, n_views: int) -> np.ndarray:
    """The mask as (N, V) booleans in sample order."""
    mask = part.values
    if mask.shape != (n_samples if rows is None else len(rows), n_views):
        raise InputError(
            f"The mask has shape {mask.shape}, but there are {n_samples} samples and {n_views} "
            f"views. Give it a row per sample and a column per view: ({n_samples}, {n_views})."
        )
    if mask.dtype.kind not in "biufO" or not ((mask == 0) | (mask == 1)).all():
        raise InputError(
            "The mask holds values other than 0 and 1. Use 1 for observed and 0 for missing."
        )
    if rows is None:
        return mask.astype(bool)
    if (n_named := int((rows >= 0).sum())) < n_samples:
        raise InputError(
            f"The IDs of the mask name {n_named} of the {n_samples} samples. Give it a row for "
            "each, or leave it out."
        )
    return mask[rows >= 0][np.argsort(rows[rows >= 0])].astype(bool)


def in_view_order(mask: Part, views: Sequence[Part]) -> Part:
    """A mask whose columns are named after the views, with its columns in their order."""
    columns = mask.features or []
    if not all(view.name in columns for view in views):
        return mask
    return replace(mask, values=mask.values[:, [columns.index(view.name) for view in views]])


def name_views(views: Any) -> dict[str, Any]:
    if isinstance(views, Mapping):
        named = {str(name): view for name, view in views.items()}
        if len(named) < len(views):
            raise InputError(f"Two of the views {quoted(views)} have one name. Rename one.")
    elif isinstance(views, list | tuple):
        named = {f"view_{v}": view for v, view in enumerate(views)}
    else:
        raise InputError(
            f"views is of type {type(views).__name__}. Pass a list or a dict with one matrix per "
            "view, such as [X] for a single view."
        )
    check_view_count(len(named))
    return named


def mask_part(mask: Any, views: Sequence[Part]) -> Part:
    if is_pandas(mask):
        return in_view_order(frame_part("mask", mask), views)
    return Part("mask", np.atleast_1d(mask))
