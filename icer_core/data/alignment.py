"""The one joiner: which row of each part is which sample, for files and data frames alike.

A part from a file has a ``source``, and its remedy for a fault is an option.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Self, TypeAlias

import numpy as np

from icer_core.data.parts import Part, quoted
from icer_core.errors import InputError

# A part with the sample of each of its rows or -1, or with None where row i is sample i
Placed: TypeAlias = tuple[Part, np.ndarray | None]

_PUNCTUATION = re.compile(r"[^\w\0]+|_")
_ASCII_PUNCTUATION = {code: None for code in range(1, 128) if not chr(code).isalnum()}
# R puts an X before a name that starts with a digit, and spreadsheets drop leading zeros.
_PADDING = re.compile(r"\0(?:x0*|0+)(?=\d)")
_FEW = 0.1  # of a view's samples in another view suggest IDs that match only by chance


def loose_keys(ids: Sequence[str]) -> list[str]:
    """The IDs without what programs change on the way: case, punctuation and leading zeros."""
    text = "\0".join(["", *ids, ""]).casefold().replace(".0\0", "\0")
    text = text.translate(_ASCII_PUNCTUATION) if text.isascii() else _PUNCTUATION.sub("", text)
    return _PADDING.sub("\0", text).split("\0")[1:-1]


def spelling_variants(texts: Sequence[str]) -> tuple[str, str] | None:
    """Two distinct names that differ only in case, spaces or a full stop. ER+ is not ER-."""
    joined = unicodedata.normalize("NFKC", "\0".join([*texts, ""])).casefold()
    keys = joined.replace(" ", "").replace(".\0", "\0").split("\0")[:-1]
    if len(keys) != len(texts) or not (repeated := first_repeated(keys)):
        return None
    first = keys.index(repeated[0])
    return texts[first], texts[keys.index(repeated[0], first + 1)]


def first_repeated(ids: Sequence[str]) -> tuple[str, int] | None:
    """The commonest ID and its count, unless all are distinct."""
    return None if len(set(ids)) == len(ids) else Counter(ids).most_common(1)[0]


@dataclass(frozen=True)
class Joined:
    """The samples are all that a view has, in order of appearance. The views come first."""

    parts: list[Part]
    n_views: int
    positions: list[np.ndarray | None]
    sample_ids: list[str] | None
    warnings: list[str] = field(default_factory=list)

    @property
    def n_samples(self) -> int:
        return len(self.sample_ids or self.parts[0])

    @property
    def views(self) -> list[Placed]:
        return list(zip(self.parts, self.positions, strict=True))[: self.n_views]

    @property
    def others(self) -> list[Placed]:
        return list(zip(self.parts, self.positions, strict=True))[self.n_views :]

    def rows_of(self, part: Part) -> np.ndarray | None:
        return None if part.ids is None else positions_in(self.sample_ids or [], part.ids)

    def in_order_of(self, order: list[str]) -> Self:
        """With the samples in this order, if it has them all."""
        ids = self.sample_ids
        if not ids or order == ids or not set(order).issuperset(ids):
            return self
        present = set(ids)
        ordered = [name for name in order if name in present]
        moves = np.append(positions_in(ordered, ids), -1)
        positions = [moves[:-1] if rows is None else moves[rows] for rows in self.positions]
        return replace(self, positions=[*positions], sample_ids=ordered)


def positions_in(sample_ids: Sequence[str], ids: Sequence[str]) -> np.ndarray:
    """Where each of the ``ids`` is among the samples, or -1."""
    row_of = {name: row for row, name in enumerate(sample_ids)}
    return np.array([row_of.get(name, -1) for name in ids], np.int64)


def refuse_repeats(part: Part) -> Part:
    if repeated := first_repeated(part.ids or []):
        raise InputError(
            f"{part.name!r} repeats {repeated[0]!r:.60} in its index. Keep one row per sample, "
            "or match rows by position with reset_index(drop=True)."
        )
    return part


def join(
    parts: Sequence[Part],
    n_views: int,
    *,
    loosely: bool = False,
    exact: Collection[int] = (),
    must_overlap: bool = True,
    without_repeats: Callable[[Part], Part] = refuse_repeats,
) -> Joined:
    """By ID, or by position if no view has IDs. The IDs of the ``exact`` parts are not doubted."""
    views = parts[:n_views]
    reference = next((view for view in views if view.ids is not None), None)
    if reference is None:
        _check_lengths(parts, n_views)
        return Joined(list(parts), n_views, [None] * len(parts), None)
    agree = all(v.ids == reference.ids or (v.ids is None and not v.default_ids) for v in views)
    warnings = [in_order_of(part, reference) for part in parts if part.source and part.ids is None]
    parts = [_with_ids(part, reference, agree) for part in parts]
    in_order = all(part.ids == reference.ids for part in parts)
    if in_order and not loosely and not first_repeated(reference.ids or []):
        return Joined(parts, n_views, [None] * len(parts), reference.ids, warnings)

    parts = list(map(without_repeats, parts))
    index = _Index(parts, n_views, loosely)
    doubted = [part for p, part in enumerate(parts) if p not in exact]
    if n_doubted := n_views - sum(p < n_views for p in exact):
        checked = _Index(doubted, n_doubted, loosely) if exact else index
        if not loosely:
            checked.refuse_near_match()
        if must_overlap:
            checked.refuse_disjoint_view()
    warnings += index.check_overlaps()
    return Joined(parts, n_views, [*index.positions], index.sample_ids, warnings)


def in_order_of(part: Part, reference: Part) -> str:
    return (
        f"{part.name!r} has no sample IDs, so its rows were taken to be in the order of "
        f"{reference.name!r}."
    )


def _with_ids(part: Part, reference: Part, views_agree: bool) -> Part:
    """A part without IDs has the views' samples in their order, if they have one order."""
    if part.ids is not None:
        return part
    if part.empty_rows is not None and len(part) != len(reference):
        part = part.take(np.flatnonzero(~part.empty_rows))
    if views_agree and len(part) == len(reference):
        return replace(part, ids=reference.ids, default_ids=False)
    if part.source:
        raise InputError(
            f"{part.name!r} has no sample IDs, and its {len(part)} rows cannot be matched by "
            f"position, since the views have other rows: {reference.name!r} has "
            f"{len(reference)}. Give it a column of IDs, and name that in id_column.",
            suggest=["id_column"],
        )
    if views_agree:
        check_length(part, len(reference))
    if part.default_ids:
        return replace(part, ids=list(map(str, range(len(part)))))
    raise InputError(
        f"The data frames have different indexes, so the rows of {part.name!r}, which has "
        "none, cannot be matched to them. Pass only data frames, or give them one index."
    )


def check_length(part: Part, n_samples: int) -> None:
    if len(part) != n_samples:
        raise InputError(
            f"{part.name} has shape {part.values.shape}, but there are {n_samples} samples. "
            "Give it one entry per sample."
        )


def _check_lengths(parts: Sequence[Part], n_views: int) -> None:
    first = parts[0]
    for view in (view for view in parts[:n_views] if len(view) != len(first)):
        fault = f"View {view.name!r} has {len(view)} rows, but view {first.name!r} has {len(first)}"
        if not view.source:
            raise InputError(
                f"{fault}. Give every view a row per sample, in the same order, and mark missing "
                "ones in the mask or with NaN; or give data frames indexed by sample ID."
            )
        numbers = ", or match_ids=exact to join on the row numbers" if view.default_ids else ""
        raise InputError(
            f"{fault}, and there are no sample IDs to join them on. Add a column of IDs and name "
            "it in id_column, or give each table a row for every sample. Set samples_in=columns "
            f"if the samples are in columns{numbers}.",
            suggest=["id_column", "samples_in", *(["match_ids"] if numbers else [])],
        )
    for part in (part for part in parts[n_views:] if part.values.ndim == 1):  # which no mask is
        if part.source and len(part) != len(first):
            raise InputError(
                f"{part.name!r} has {len(part)} entries, but there are {len(first)} samples and no "
                "IDs to match them by. Give one per sample, or set header_row or samples_in if "
                "either was mistaken.",
                suggest=["header_row", "samples_in"],
            )


class _Index:
    """The distinct IDs of some parts, none of which repeats one, each as it was first written."""

    def __init__(self, parts: Sequence[Part], n_views: int, loosely: bool) -> None:
        import pandas as pd

        self._parts, self._n_views = parts, n_views
        lists = [part.ids or [] for part in parts]
        written = np.fromiter(chain.from_iterable(lists), object)
        keys = np.array(loose_keys(written.tolist()), object) if loosely else written
        codes = pd.factorize(keys)[0]
        self._codes = np.split(codes, np.cumsum([len(ids) for ids in lists[:-1]]))
        # Codes rise in order of appearance, so an ID is new wherever their maximum moves.
        self._ids = written[np.diff(np.maximum.accumulate(codes), prepend=-1) > 0]
        n_samples = 1 + max(int(c.max(initial=-1)) for c in self._codes[:n_views])
        self.sample_ids: list[str] = self._ids[:n_samples].tolist()
        self.positions = [np.where(c < n_samples, c, -1) for c in self._codes]
        in_views = np.bincount(np.concatenate(self._codes[:n_views]), None, len(self._ids))
        # For each part, how many of its samples another view has
        self._shared = [int((in_views[c] > (p < n_views)).sum()) for p, c in enumerate(self._codes)]

    def refuse_near_match(self) -> None:
        """Two spellings of an ID, unless a part has both and so tells them apart."""
        holds = np.zeros((len(self._ids), len(self._parts)), bool)
        for p, codes in enumerate(self._codes):
            holds[codes, p] = True
        doubtful = np.flatnonzero(~holds.all(axis=1))
        earlier: dict[str, int] = {}
        keys = loose_keys(self._ids[doubtful].tolist())
        for code, key in zip(doubtful.tolist(), keys, strict=True):
            other = earlier.setdefault(key, code)
            if not key or other == code or (holds[other] & holds[code]).any():
                continue
            first, second = (self._parts[holds[c].argmax()] for c in (other, code))
            fault = (
                f"The IDs {self._ids[other]!r:.60} in {first.name!r} and {self._ids[code]!r:.60} "
                f"in {second.name!r} differ only in case, punctuation or leading zeros."
            )
            if not first.source:
                raise InputError(f"{fault} Index every data frame by the same spelling.")
            raise InputError(
                f"{fault} Set match_ids=loose if they are one sample, or match_ids=exact if they "
                "are two.",
                suggest=["match_ids"],
            )

    def refuse_disjoint_view(self) -> None:
        views = [p for p in range(self._n_views) if len(self._parts[p])]
        if len(views) < 2 or (p := next((p for p in views if not self._shared[p]), None)) is None:
            return
        fault = _no_overlap(self._parts[p], self._parts[next(q for q in views if q != p)])
        if not self._parts[p].source:
            raise InputError(
                f"{fault} Index each by the same sample IDs, with .T if they are its columns."
            )
        raise InputError(
            f"{fault} Give both the same IDs, or a sample map. Or set id_column if the IDs are in "
            "another column, samples_in if the samples lie the other way, match_ids=position if "
            "the rows are the same samples in the same order, or match_ids=exact if they are "
            "different samples. For parts of one view with much the same features, set "
            "stack=yes.",
            suggest=["id_column", "samples_in", "match_ids", "stack"],
        )

    def check_overlaps(self) -> list[str]:
        """Refuse a file about none of the samples, and warn of a view that shares few."""
        counts = list(zip(self._parts, self._shared, strict=True))
        for part, n_shared in counts[self._n_views :]:
            if part.source and not n_shared:
                raise InputError(
                    f"{_no_overlap(part, self._parts[0])} Give both the same IDs or a sample map, "
                    "with a row per sample in a table that describes the samples. Or set id_column "
                    "or samples_in, or name the file or sheet in ignore.",
                    suggest=["id_column", "samples_in", "ignore"],
                    file=part.file,
                )
        return [
            f"Only {n_shared} of the {len(view)} samples of view {view.name!r} are in another "
            "view. Check that the tables write their IDs alike."
            for view, n_shared in counts[: self._n_views]
            if self._n_views > 1 and n_shared < _FEW * len(view)
        ]


def _no_overlap(part: Part, other: Part) -> str:
    return (
        f"The IDs do not overlap: {part.name!r} and {other.name!r} share no sample. The first has "
        f"{quoted((part.ids or [])[:2])}, and the second {quoted((other.ids or [])[:2])}."
    )
