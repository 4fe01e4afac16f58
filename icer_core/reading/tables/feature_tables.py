"""A table with a row for each feature of another, which says what they are and holds no samples."""

from collections.abc import Sequence

from icer_core.data import names
from icer_core.data.alignment import loose_keys
from icer_core.reading.context import Reading
from icer_core.reading.plan import certain, guess
from icer_core.reading.tables.axes import by_own_names, likelier_axis
from icer_core.reading.tables.table import Table
from icer_core.reports.plans import Decision

DESCRIBES_FEATURES = "It describes the features of another table."
_WIDEST = 40  # columns, which is about what the fullest annotation of genes or peaks has


def describes_features(table: Table, views: Sequence[Table]) -> Decision | None:
    """The role, if its rows are a view's features by what either of them says of itself."""
    if not (keys := _possible_features(table)):
        return None
    if any(_describes(table, keys, view) for view in _unlike(table, views)):
        return certain("features", DESCRIBES_FEATURES)
    return None


def weigh_listing(
    table: Table,
    role: str,
    has_role_by_name: bool,
    views: Sequence[Table],
    every: Sequence[Table],
    reading: Reading,
) -> Decision | None:
    """For a table that has a row for each column of a view, and does not say what those are.

    The view is judged without it, so that a list of its features does not turn it.
    """
    if not (keys := _possible_features(table)):
        return None
    listed = [view for view in _unlike(table, views) if _lists(keys, view.column_names or [])]
    for view in listed:
        own = by_own_names(view)
        said = reading.of(*view.names).options.samples_in or (own and own["value"])
        others = [other for other in every if other is not table and other is not view]
        # Names that several tables have, as samples do, need a stronger sign to be features.
        is_shared = len(listed) > 1 or any(_lists(keys, x.ids or []) for x in (view, *others))
        is_doubtful = not (has_role_by_name or is_shared or reading.fitted)
        axis = said or likelier_axis(view, others, by_any_sign=is_doubtful)
        if axis == "rows":
            return guess(
                "features",
                f"{table.source} has a row for each column of {view.source}, and was taken to "
                "describe its features, which is a guess. If those columns are samples, set "
                f"keep={table.names[0]}={table.name}.",
            )
        if not axis and is_doubtful:
            return guess(
                role,
                f"The columns of {view.source} were taken as samples, since {table.source} has a "
                "row for each, which is a guess. If it describes features, set "
                f"ignore={table.name}.",
            )
    return None


def _possible_features(table: Table) -> list[set[str]]:
    """The columns that could name the features of a view, in their loose form."""
    if len(table.header) > _WIDEST or table.layout or _names_samples(table):
        return []
    texts = map(table.text, table.text_columns()[:3])
    return [set(loose_keys(own)) for own in (table.ids or [], *texts)]


def _unlike(table: Table, views: Sequence[Table]) -> list[Table]:
    """One with the same columns is another assay of the same samples."""
    header = set(table.header)
    others = (view for view in views if view is not table)
    return [x for x in others if 2 * len(header.intersection(x.header)) <= len(table.header)]


def _describes(table: Table, keys: list[set[str]], view: Table) -> bool:
    axis = (own := by_own_names(view)) and own["value"]
    is_called_so = names.FEATURE_TABLE.fullmatch(table.name)
    has_feature_ids = names.FEATURE_ID.fullmatch(table.corner)
    details = list(map(_is_detail, table.header))
    if axis != "columns" and _lists(keys, view.column_names or []):
        are_numbered = names.most_match(names.NUMBERED_FEATURE, view.header[:100])
        return bool(is_called_so or has_feature_ids or any(details) or are_numbered)
    # Along the same axis it could hold further samples, so half of its columns must be details.
    n_details = sum(is_detail or table.is_text(j) for j, is_detail in enumerate(details))
    are_details = is_called_so or 2 * n_details >= len(details)
    are_features = axis == "columns" or (axis is None and has_feature_ids)
    return bool(are_details and are_features) and _lists(keys, view.ids or [])


def _is_detail(name: str) -> bool:
    return bool(names.ABOUT_FEATURE.fullmatch(name))


def _names_samples(table: Table) -> bool:
    """Whether its rows or its columns are samples, by their names or by what is said of them."""
    header, own = table.header, by_own_names(table)
    if names.FEATURE_TABLE.fullmatch(table.name):
        return False
    if (own and own["value"] == "rows") or names.SAMPLE_ID.fullmatch(table.corner):
        return True
    if any(map(names.SURE_SAMPLE_DETAIL.fullmatch, header)):
        return True
    n_numbered = sum(name[-1:].isdigit() and not _is_detail(name) for name in header)
    return 2 * n_numbered >= len(header) > 0


def _lists(keys: list[set[str]], features: list[str]) -> bool:
    """Whether one of these columns has most of the features, or hardly anything else."""
    wanted = set(loose_keys(features))
    # Two names may be alike by chance.
    return any(len(own & wanted) > max(2, min(len(own), len(wanted)) / 2) for own in keys)
