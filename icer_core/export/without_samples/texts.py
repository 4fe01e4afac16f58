"""Warnings and notes without the IDs, the cells and the names of files that they quote."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from icer_core.reports.findings import Scatter

HIDDEN = "…"
_SHORTEST_NUMERIC_ID = 5  # a shorter one cannot be told from a count, a year or a cluster
_CUT = 60  # messages cut a quoted text here, and its closing quote with it
# A quoted text. Where it was cut, its end is not known, so it runs to the end of the message.
_QUOTED = rf"""(?P<quote>['"])(?:.{{0,{_CUT - 2}}}?(?<!\\)(?P=quote)(?=[\s,.:;)]|$)|.*)"""
# Where a remedy spells out an ID with no quotes, as in "set ignore=rna.csv=P17."
_IN_REMEDY = re.compile(r"(?<=\bignore=).*|(?<=\bas in ).*(?=_(?:BATCH|FILE))")
# A file may be named after its sample.
_EXTENSION = r"\.[a-z][a-z0-9]{1,6}(?:\.gz)?"
_BARE_FILE = re.compile(rf"(?<=[\s=])[^\s='\"]+{_EXTENSION}(?=[\s=,.:;]|$)")


def distinctive_ids(scatter: Scatter) -> set[str]:
    """The IDs that the findings hold, less the small numbers."""
    ids = [*scatter["sample_ids"], *scatter["unlabelled"], *scatter["dropped"]]
    return {text for text in ids if not text.isdigit() or len(text) >= _SHORTEST_NUMERIC_ID}


@dataclass(frozen=True)
class Redactor:
    """Hides each quoted text that is not ``harmless``, and any of the ``ids`` that stands bare.

    ``titles`` maps those of the clusters whose names are hidden to their numbers.
    """

    harmless: set[str]
    ids: set[str]
    titles: Mapping[str, str]

    def __call__(self, text: str) -> str:
        for title, number in self.titles.items():
            text = text.replace(title, number)
        text = self._hide_quoted(_IN_REMEDY.sub(HIDDEN, text))
        text = _BARE_FILE.sub(lambda m: m[0] if self._is_harmless(m[0]) else HIDDEN, text)
        # An ID of letters alone, such as "a", cannot be told from a word of the sentence.
        bare = [x for x in self.ids - self.harmless if x in text and not x.isalpha()]
        for sample_id in sorted(bare, key=lambda x: (-len(x), x)):
            text = re.sub(rf"(?<![\w.]){re.escape(sample_id)}(?!\w)", HIDDEN, text)
        return text

    def _hide_quoted(self, text: str) -> str:
        # Harmless names are tried first, whole or cut, so that what follows a long one stays.
        forms = {form for name in self.harmless for form in (repr(name), repr(name)[:_CUT])}
        present = sorted((form for form in forms if form in text), key=len, reverse=True)
        pattern = "|".join([*map(re.escape, present), _QUOTED])

        def replace(match: re.Match[str]) -> str:
            if match["quote"] is None or self._is_harmless(match[0][1:-1]):
                return match[0]
            return f"'{HIDDEN}'"

        return re.sub(rf"(?<!\w)(?:{pattern})", replace, text, flags=re.DOTALL)

    def _is_harmless(self, name: str) -> bool:
        """Also a file that gave its name to a view, as rna.csv does."""
        return name in self.harmless or re.sub(f"{_EXTENSION}$", "", name) in self.harmless
