"""Rows matched by sample ID, for tables and data frames alike."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np

from icer_core.data.parts import Part, quoted

_PUNCTUATION = re.compile(r"[^\w\0]+|_")
_ASCII_PUNCTUATION = {code: None for code in range(1, 128) if not chr(code).isalnum()}
# R puts an X before a name that starts with a digit, and spreadsheets drop leading zeros.
_PADDING = re.compile(r"\0(?:x0*|0+)(?=\d)")
_FEW = 0.1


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


class Join:
    """The samples of some parts with distinct IDs: all that a view has, in order of appearance.

    Attributes
    ----------
    sample_ids : N IDs, each as first written.
    positions : For each part, views first, the sample of each row, or -1 if no view has it.
    """

    def __init__(self, parts: Sequence[Part], n_views: int, loosely: bool = False) -> None:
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

    def near_match(self) -> str | None:
        """A sentence on two spellings of an ID, unless a part has both and so tells them apart."""
        holds = np.zeros((len(self._ids), len(self._parts)), bool)
        for p, codes in enumerate(self._codes):
            holds[codes, p] = True
        doubtful = np.flatnonzero(~holds.all(axis=1))
        keys = loose_keys(self._ids[doubtful].tolist())
        if len(set(keys)) == len(keys):
            return None
        earlier: dict[str, int] = {}
        for code, key in zip(doubtful.tolist(), keys, strict=True):
            other = earlier.setdefault(key, code)
            if key and other != code and not (holds[other] & holds[code]).any():
                first, second = (self._parts[holds[c].argmax()].name for c in (other, code))
                return (
                    f"The IDs {self._ids[other]!r:.60} in {first!r} and {self._ids[code]!r:.60} in "
                    f"{second!r} differ only in case, punctuation or leading zeros."
                )
        return None

    def shared_counts(self) -> list[int]:
        """For each part, how many of its samples another view has."""
        in_views = np.bincount(np.concatenate(self._codes[: self._n_views]), None, len(self._ids))
        return [int((in_views[c] > (p < self._n_views)).sum()) for p, c in enumerate(self._codes)]

    def overlap_warnings(self) -> list[str]:
        """A warning for each view of which the others have few samples."""
        views = self._parts[: self._n_views]
        return [
            f"Only {n_shared} of the {len(view)} samples of view {view.name!r} are in another "
            "view. Check that the tables write their IDs alike."
            for view, n_shared in zip(views, self.shared_counts(), strict=False)
            if len(views) > 1 and n_shared < _FEW * len(view)
        ]

    def disjoint_view(self) -> str | None:
        """A sentence on the first view that shares no sample with any other."""
        views = [(p, part) for p, part in enumerate(self._parts[: self._n_views]) if len(part)]
        shared = self.shared_counts()
        for p, part in views:
            if not shared[p] and len(views) > 1:
                return no_overlap(part, next(view for _, view in views if view is not part))
        return None


def no_overlap(part: Part, other: Part) -> str:
    return (
        f"The IDs do not overlap: {part.name!r} and {other.name!r} share no sample. The first has "
        f"{quoted((part.ids or [])[:2])}, and the second {quoted((other.ids or [])[:2])}."
    )
