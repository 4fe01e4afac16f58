"""What a user may ask to change in a clustering, and the record of it. The gateway imports this.

Every number in an edit is one of the parent's. The child's clusters keep the parent's order and
close its gaps: a merged cluster stands where its lowest number stood, and the largest part of a
split where the whole stood. The other parts come last.
"""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)
from pydantic_core import ErrorDetails
from typing_extensions import TypedDict

from icer_core.errors import InputError
from icer_core.option_set import OptionSet, reason_for
from icer_core.reports.cohorts import APPLIED_IS_NOT_EDITED

MOST_CLUSTERS = 1000  # as in a fit
LONGEST_NAME = 200
FEWEST_IN_PART = 2  # samples, on average

Name = str | float | None  # a known class that was given as a number stays one


def _not_a_truth_value(value: Any) -> Any:
    """A mask would pass for the clusters 0 and 1. NumPy's values are told by their name."""
    if type(value).__name__ == "bool":
        raise ValueError("Give a number")
    return value


def _one_message(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValidationError:
        raise ValueError(f"Split into 2 to {MOST_CLUSTERS} parts, or auto") from None


def _one_line(name: str | None) -> str | None:
    """A blank name is none."""
    if name and any(unicodedata.category(x) in ("Cc", "Cs", "Zl", "Zp") for x in name):
        raise ValueError("A name is one line of text, with no control characters")
    return (name or "").strip() or None


Number = Annotated[int, BeforeValidator(_not_a_truth_value)]
Parts = Annotated[
    Annotated[int, Field(ge=2, le=MOST_CLUSTERS)] | Literal["auto"], WrapValidator(_one_message)
]
GivenName = Annotated[
    Annotated[str, Field(max_length=LONGEST_NAME)] | None, AfterValidator(_one_line)
]

_EXAMPLES = {
    "resolution": "7",
    "alternative": "1",
    "merge": "[[0, 1]]",
    "split": '{3: 2} or {3: "auto"}',
    "drop": "[4]",
    "names": '{2: "NK"}',
}


class Step(TypedDict):
    """An edit that was made, in the numbers of the result that it was made from.

    ``origins`` has, for each cluster that it led to, the parent's clusters that it came from. It is
    None after a resolution or an alternative, and until the edit is done.
    """

    resolution: int | None
    alternative: int | None
    merge: list[list[int]]
    split: dict[str, int | Literal["auto"]]
    drop: list[int]
    names: dict[str, str | None]
    words: str
    origins: list[list[int]] | None
    warnings: list[str]


class Edit(OptionSet):
    """A change to a clustering: either another resolution or alternative, or any of the rest."""

    resolution: Number | None = Field(
        None, description="Take the labels of this K that auto tried."
    )
    alternative: Number | None = Field(None, description="Take this alternative, counted from 1.")
    merge: list[list[Number]] = Field(
        default_factory=list, description="Groups of clusters, each of which becomes one."
    )
    split: dict[Number, Parts] = Field(
        default_factory=dict, description="By cluster, its number of parts, or auto."
    )
    drop: list[Number] = Field(default_factory=list, description="Clusters whose samples get -1.")
    names: dict[Number, GivenName] = Field(
        default_factory=dict,
        description="By cluster, its name, or an empty one for none. A merged cluster goes by any "
        "of its numbers, and the parts of a split one get the name with 1, 2, ...",
    )

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        """From Python's values or JSON's, or raise ``InputError``."""
        edit = super().parse(given)
        edit._check_alone()
        return edit

    @property
    def replaces_all(self) -> bool:
        return self.resolution is not None or self.alternative is not None

    @property
    def only_names(self) -> bool:
        return not (self.replaces_all or self.merge or self.split or self.drop)

    def check(
        self, sizes: Sequence[int], resolutions: Collection[int], alternatives: Collection[int]
    ) -> None:
        """Raise ``InputError`` unless it suits a parent with clusters of these ``sizes``, and with
        the ``resolutions`` and ``alternatives`` of these numbers.
        """
        self._check_alone()
        if self.resolution is not None and self.resolution not in resolutions:
            kept = "none. Fit with n_clusters=auto to keep every K"
            if resolutions:
                kept = f"those from {min(resolutions)} to {max(resolutions)}"
            raise InputError(f"resolution is {self.resolution}, but this result has {kept}.")
        if self.alternative is not None and self.alternative not in alternatives:
            listed = f"only {_listed(sorted(alternatives))}" if alternatives else "none"
            raise InputError(f"alternative is {self.alternative}, but this result lists {listed}.")
        for field, clusters in (self._changed() | {"names": [*self.names]}).items():
            if unknown := [j for j in clusters if not 0 <= j < len(sizes)]:
                raise InputError(
                    f"{field} has cluster {unknown[0]}, but the clusters are 0 to {len(sizes) - 1}."
                )
        if not (self.only_names or self.replaces_all):
            self._check_sizes(sizes)

    def check_findings(self, findings: Mapping[str, Any]) -> None:
        """As ``check``, for the parent with these findings."""
        if findings.get("reproduction") and not self.only_names:
            raise InputError(APPLIED_IS_NOT_EDITED)
        self.check(
            [cluster["size"] for cluster in findings["clusters"]],
            [resolution["n_clusters"] for resolution in findings["resolution_tree"]],
            [alternative["number"] for alternative in findings["alternatives"] or []],
        )

    def origins(self, n_clusters: int, parts: Mapping[int, int]) -> list[list[int]]:
        """For each of the child's clusters, the parent's. ``parts`` counts those of each split."""
        merged = {j: sorted(group) for group in self.merge for j in group}
        kept = [merged.get(j, [j]) for j in range(n_clusters) if j not in self.drop]
        further = [[j] for j in sorted(parts) for _ in range(parts[j] - 1)]
        return [[*group] for group in dict.fromkeys(map(tuple, kept))] + further

    def names_after(self, names: Sequence[Name], origins: list[list[int]]) -> list[Name]:
        """The child's, from the parent's. A merge of named clusters joins their names."""
        found: list[Name] = []
        for child, group in enumerate(origins):
            given: list[Name] = [self.names[j] for j in group if j in self.names]
            own = [*dict.fromkeys(x for x in given or [names[j] for j in group] if x is not None)]
            if not own:
                found.append(None)
            elif group[0] in self.split:
                found.append(f"{own[0]} {origins[: child + 1].count(group)}")
            elif len(own) == 1:
                found.append(own[0])
            else:
                found.append(" + ".join(map(str, own))[:LONGEST_NAME])
        return found

    def step(self, origins: list[list[int]] | None = None) -> Step:
        return {
            "resolution": self.resolution,
            "alternative": self.alternative,
            "merge": [sorted(group) for group in self.merge],
            "split": {str(j): parts for j, parts in sorted(self.split.items())},
            "drop": sorted(set(self.drop)),
            "names": {str(j): name for j, name in sorted(self.names.items())},
            "words": self._words(),
            "origins": origins,
            "warnings": [],
        }

    @classmethod
    def from_step(cls, step: Mapping[str, Any]) -> Self:
        return cls.parse({field: step[field] for field in cls.model_fields})

    def _words(self) -> str:
        if self.resolution is not None:
            return f"Took the resolution of {self.resolution} clusters."
        if self.alternative is not None:
            return f"Took alternative {self.alternative}."
        sentences = [f"Merged {_listed(sorted(group))}." for group in self.merge]
        for j, parts in sorted(self.split.items()):
            sentences.append(f"Split {j}." if parts == "auto" else f"Split {j} into {parts}.")
        if self.drop:
            sentences.append(f"Dropped {_listed(sorted(set(self.drop)))}.")
        names = sorted(self.names.items())
        if named := [f"{j} ({name})" for j, name in names if name]:
            sentences.append(f"Named {_listed(named)}.")
        if unnamed := [j for j, name in names if not name]:
            sentences.append(f"Took the name off {_listed(unnamed)}.")
        return " ".join(sentences)

    def _changed(self) -> dict[str, list[int]]:
        return {"merge": [*chain(*self.merge)], "split": [*self.split], "drop": self.drop}

    def _check_alone(self) -> None:
        """The faults that show with no parent at hand."""
        given = [field for field, value in self if value not in (None, [], {})]
        if not given:
            raise InputError(f"The edit changes nothing. Give one of {', '.join(_EXAMPLES)}.")
        if self.replaces_all and len(given) > 1:
            raise InputError(
                f"{given[0]} replaces every cluster, so it cannot go with {given[1]} in one edit. "
                "Make that edit first, and then edit its result."
            )
        changed = self._changed()
        if short := [group for group in self.merge if len(set(group)) < 2]:
            raise InputError(f"merge has the group {short[0]}. Give at least two clusters in each.")
        if twice := [j for j, count in Counter(changed["merge"]).items() if count > 1]:
            raise InputError(
                f"merge has cluster {twice[0]} twice. Put all that become one in a single group."
            )
        for first, second, words in (
            (changed["merge"], self.drop, "merged and dropped. Choose one"),
            (self.split, self.drop, "split and dropped. Choose one, or drop a part afterwards"),
            (changed["merge"], self.split, "merged and split. Make one edit after the other"),
            (self.names, self.drop, "named and dropped. Choose one"),
        ):
            if both := set(first) & set(second):
                raise InputError(f"Cluster {min(both)} is both {words}.")
        for group in self.merge:
            if len({self.names[j] for j in group if j in self.names}) > 1:
                raise InputError(
                    f"Clusters {_listed(group)} become one, but names differs for them. Name one."
                )

    def _check_sizes(self, sizes: Sequence[int]) -> None:
        parts = {j: 2 if count == "auto" else count for j, count in self.split.items()}
        for j, count in parts.items():
            if sizes[j] < FEWEST_IN_PART * count:
                raise InputError(
                    f"Cluster {j} has {sizes[j]} samples, and a split into {count} needs at least "
                    f"{FEWEST_IN_PART * count}."
                )
        origins = self.origins(len(sizes), parts)
        left = sum(any(sizes[j] for j in group) for group in origins)
        if left < 2:
            raise InputError(
                f"The edit leaves {'only one cluster' if left else 'nothing'}. Keep at least two "
                "clusters, or split the one that you keep in the same edit."
            )
        if len(origins) > MOST_CLUSTERS:
            raise InputError(
                f"The edit makes {len(origins)} clusters, and a result may have {MOST_CLUSTERS}."
            )

    @classmethod
    def _explain(cls, fault: ErrorDetails) -> str:
        field = str(fault["loc"][0])
        if field not in _EXAMPLES:
            return super()._explain(fault)
        return (
            f"{field} has {fault['input']!r:.80}. {reason_for(fault)}. Write it as "
            f"{_EXAMPLES[field]}."
        )


def last_change(steps: Sequence[Step]) -> Step | None:
    """The last step that did more than give names, or None if the clusters are the fit's own."""
    changes = ("resolution", "alternative", "merge", "split", "drop")
    return next((step for step in reversed(steps) if any(map(step.get, changes))), None)


def _listed(items: Iterable[object]) -> str:
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last
