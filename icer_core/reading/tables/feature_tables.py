"""A table with a row for each feature of another, which says what they are and holds no samples."""

from collections.abc import Sequence

from icer_core.data import names
from icer_core.data.alignment import loose_keys
from icer_core.reading.plan import certain, guess
from icer_core.reading.tables.axes import axis_of_numbered, by_own_names
from icer_core.reading.tables.row_names import KeyedTable
from icer_core.reports.plans import Decision

DESCRIBES_FEATURES = "It describes the features of another table."
_WIDEST = 40  # columns, which is about what the fullest annotation of genes or peaks has


def describes_features(keyed: KeyedTable, views: Sequence[KeyedTable]) -> Decision | None:
    """The role, if its rows are a view's features by what either of them says of itself."""
    table = keyed.table
    if len(table.header) > _WIDEST or table.layout or _names_samples(keyed):
        return None
    texts = map(table.text, table.text_columns()[:3])
    keys = [set(loose_keys(own)) for own in (keyed.ids or [], *texts)]
    # One with the same columns is another assay of the same samples.
    others = (view for view in views if view is not keyed and not _has_columns(view, table.header))
    return next(filter(None, (_against(keyed, keys, view) for view in others)), None)


def doubt_about(keyed: KeyedTable, tables: Sequence[KeyedTable]) -> str | None:
    """A warning if this table is all that turns a wide one, whose features it could describe."""
    if len(tables) < 2 or not keyed.ids or len(keyed.table.header) > _WIDEST:
        return None
    keys = [set(loose_keys(keyed.ids))]
    others = [other for other in tables if other is not keyed]
    if _names_samples(keyed) or any(_lists(keys, other.ids or []) for other in others):
        return None
    turned = [other for other in others if _lists(keys, other.column_names or [])]
    if len(turned) != 1 or by_own_names(turned[0]) or len(turned[0].table) > len(keyed.table):
        return None
    return (
        f"The columns of {turned[0].table.source} were taken as samples, since "
        f"{keyed.table.source} has a row for each, which is a guess. If it describes features, "
        f"set ignore={keyed.table.name}."
    )


def _against(keyed: KeyedTable, keys: list[set[str]], view: KeyedTable) -> Decision | None:
    """``keys`` are the columns of the table that could name the features of the view."""
    table, own = keyed.table, by_own_names(view)
    axis, sure = own and own["value"], certain("features", DESCRIBES_FEATURES)
    is_called_so = names.FEATURE_TABLE.fullmatch(table.name)
    has_feature_ids = names.FEATURE_ID.fullmatch(keyed.corner)
    details = list(map(_is_detail, table.header))
    if axis != "columns" and _lists(keys, view.column_names or []):
        are_numbered = names.most_match(names.NUMBERED_FEATURE, view.table.header[:100])
        if is_called_so or has_feature_ids or any(details) or are_numbered:
            return sure
        return _guess(keyed, view) if (axis or axis_of_numbered(view)) == "rows" else None
    # Along the same axis it could hold further samples, so half of its columns must be details.
    n_details = sum(is_detail or table.is_text(j) for j, is_detail in enumerate(details))
    if not is_called_so and 2 * n_details < len(details):
        return None
    are_features = axis == "columns" or (axis is None and has_feature_ids)
    return sure if are_features and _lists(keys, view.ids or []) else None


def _has_columns(view: KeyedTable, header: list[str]) -> bool:
    return 2 * len(set(header).intersection(view.table.header)) > len(header)


def _guess(keyed: KeyedTable, view: KeyedTable) -> Decision:
    return guess(
        "features",
        f"{keyed.table.source} has a row for each column of {view.table.source}, and was taken to "
        "describe its features, which is a guess. If those columns are samples, set "
        f"keep={keyed.table.names[0]}={keyed.table.name}.",
    )


def _is_detail(name: str) -> bool:
    return bool(names.ABOUT_FEATURE.fullmatch(name))


def _names_samples(keyed: KeyedTable) -> bool:
    """Whether its rows or its columns are samples, by their names or by what is said of them."""
    header, own = keyed.table.header, by_own_names(keyed)
    if names.FEATURE_TABLE.fullmatch(keyed.table.name):
        return False
    if (own and own["value"] == "rows") or names.SAMPLE_ID.fullmatch(keyed.corner):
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
