"""Files with the same features and other samples as one view, and each sample's file noted.

The files may be batches or conditions. Only the user knows, and says so in ``batch_from``.
"""

import hashlib
import re
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np
from scipy import sparse

from icer_core.data import names
from icer_core.data.alignment import first_repeated, loose_keys
from icer_core.data.groups import STACKED_FILES, column_names
from icer_core.data.parts import Part, quoted
from icer_core.errors import InputError
from icer_core.reading.context import Parts, Reading

_BY_CHANCE, _BARCODES_BY_CHANCE = 0.1, 0.5


@dataclass
class Stacking:
    """``column`` is the annotation of the runs, and ``batches`` gives each file's own.

    ``members`` are the views that each stack was made of.
    """

    column: str | None = None
    batches: dict[str, str] = field(default_factory=dict)
    members: dict[str, list[Part]] = field(default_factory=dict)


@dataclass(eq=False)
class _Run:
    """At most one file of each stack, all with much the same samples."""

    name: str
    views: list[Part]
    ids: set[str]


def stack_views(found: Parts, reading: Reading) -> Stacking:
    """Stack the views of ``found`` in place, and add their runs to its annotations."""
    stacks = [stack for group in _alike(found.views, reading) for stack in _stacks(group, reading)]
    column = reading.remembered("stacked_as") or None
    if reading.fitted and column and column in column_names(reading.fitted.batch_from, [column]):
        stacks += [[view] for view in found.views if not any(view in stack for stack in stacks)]
    if not stacks:
        return Stacking()
    runs = _runs(stacks, reading)
    batches = {batch_key(view): run.name for run in runs for view in run.views}
    repeated = _repeated(stacks, runs)
    run_of = {view: run for run in runs for view in run.views}
    if repeated:
        reading.notes.append(
            f"{len(repeated):,} IDs are in several files, and had the file's name added."
        )
    for parts in (*found.with_rows()[1:], found.controls) if repeated else ():
        parts[:] = [_distinct(p, _run_for(p, runs), repeated, reading) for p in parts]
    run_of |= {v: run for v in found.views if v not in run_of and (run := _run_for(v, runs))}
    renamed = {view: _distinct(view, run_of.get(view), repeated, reading) for view in found.views}

    taken = {part.name for part in found.annotations}
    if not column or column not in taken:  # the batches of new samples may come with them
        column = column or next(
            name for n in range(len(taken) + 1) if (name := STACKED_FILES + "_" * n) not in taken
        )
        for view, run in run_of.items():
            own = renamed[view]
            values = np.full(len(own), run.name, object)
            found.annotations.append(
                Part(column, values, own.ids, None, own.default_ids, own.empty_rows, own.source)
            )
    if not reading.fitted:
        reading.notes.append(
            f"The annotation {column!r} says which file each sample came from. What differs "
            f"between the files is kept. If they are batches, set batch_from={column} to remove it."
        )
    stacking = Stacking(column, batches)
    for stack in (stack for stack in stacks if len(stack) > 1):
        name = _name(
            stack,
            [view.name for view in renamed.values() if view.name not in [m.name for m in stack]],
        )
        renamed[stack[0]] = _stacked(name, [renamed[view] for view in stack], reading)
        for view in stack[1:]:
            del renamed[view]
        stacking.members[name] = stack
    found.views[:] = renamed.values()
    return stacking


def share_features(first: Part, second: Part) -> bool:
    """Whether most features of the wider view are the other's too."""
    own, other = first.features or [], second.features or []
    if 2 * min(len(own), len(other)) <= max(len(own), len(other)):
        return False
    return own == other or 2 * len(set(own).intersection(other)) > max(len(own), len(other))


def _alike(views: list[Part], reading: Reading) -> list[list[Part]]:
    """The groups of views that could be one: from several files, and for the same assay."""

    def could_stack(first: Part, second: Part) -> bool:
        if first.source == second.source or _assay(first) != _assay(second):
            return False
        if (first.categories is None) != (second.categories is None):
            return False
        asked = _wish(first, reading) == _wish(second, reading) == "yes"
        if not first.features or not second.features:
            return (
                (asked or bool(_assay(first)))
                and first.features == second.features
                and first.values.shape[1] == second.values.shape[1]
            )
        if not share_features(first, second):
            return False
        if asked or _assay(first) or set(first.features) == set(second.features):
            return True
        if first.ids and second.ids and set(first.ids).isdisjoint(second.ids):
            reading.warnings.append(
                f"{first.name!r} and {second.name!r} share most features and no sample. To stack "
                "them as one view, on the features that both have, set stack=yes."
            )
        return False

    groups: list[list[Part]] = []
    for view in (view for view in views if _wish(view, reading) != "no"):
        if group := next((g for g in groups if could_stack(g[0], view)), None):
            group.append(view)
        else:
            groups.append([view])
    return [group for group in groups if len(group) > 1]


def _assay(view: Part) -> str | None:
    """The name of a view that is one of several in its file."""
    return None if view.name in view.source else view.name


def _wish(view: Part, reading: Reading) -> str:
    options = reading.of(view.name, *view.source).options
    told_otherwise = options.stack == "auto" and options.match_ids in ("exact", "position")
    return "no" if told_otherwise else options.stack


def _stacks(group: list[Part], reading: Reading) -> list[list[Part]]:
    """The group as one stack, as none, or as several such as rna_1, rna_2 and cnv_1, cnv_2."""
    if fitted := reading.fitted:
        if len({view.name for view in group}.intersection(fitted.view_names)) > 1:
            return []
        if len(fitted.views_with(group[0].features or [])) == 1:
            return [group]
    asked = [view for view in group if _wish(view, reading) == "yes"]
    by_word: dict[str, list[Part]] = {}
    for view in group:
        by_word.setdefault(re.sub(r"[\W_]*\d+", "", view.name), []).append(view)
    if (
        len(by_word) > 1
        and all(len(own) > 1 for own in by_word.values())
        and (asked or _most_shared(group)[0] >= _BARCODES_BY_CHANCE)
    ):
        return [stack for own in by_word.values() for stack in _stacks(own, reading)]
    if asked:
        return [asked if len(asked) > 1 else group]
    if any(view.ids is None or view.default_ids for view in group):
        return []
    share, first, second = _most_shared(group)
    barcodes = names.BARCODE.fullmatch((first.ids or [""])[0])
    if 0 < share < (_BARCODES_BY_CHANCE if barcodes else _BY_CHANCE):
        question = InputError(
            f"{first.file!r} and {second.file!r} have the same features, and share {share:.1%} of "
            "their IDs. Set stack=yes if they are parts of one view, whose IDs repeat by chance, "
            "or stack=no if they are two views of those samples.",
            suggest=["stack"],
        )
        if barcodes:
            raise question
        reading.warnings.append(str(question))
    return [] if share else [group]


def _most_shared(group: list[Part]) -> tuple[float, Part, Part]:
    keys = {view: set(loose_keys(view.ids or [])) for view in group}
    return max(
        ((_share(keys[a], keys[b]), a, b) for a, b in combinations(group, 2)), key=lambda x: x[0]
    )


def _share(these: set[str], those: set[str]) -> float:
    return len(these & those) / max(1, min(len(these), len(those)))


def _runs(stacks: list[list[Part]], reading: Reading) -> list[_Run]:
    runs: list[_Run] = []
    known = reading.remembered("batches")
    for stack in stacks:
        free = list(runs)
        for view in stack:
            if run := _run_for(view, free, within=False):
                free.remove(run)
                run.views.append(view)
                run.ids.update(view.ids or [])
            else:
                is_new = view.file in known.values() and batch_key(view) not in known
                runs.append(_Run("new " * is_new + view.file, [view], set(view.ids or [])))
    for run in runs:
        run.name = next((known[key] for key in map(batch_key, run.views) if key in known), run.name)
    return runs


def batch_key(view: Part) -> str:
    """What a model knows a batch by: its file's name, or the samples of an AnnData without one."""
    if not names.STANDARD_VIEW.fullmatch(view.file) or len(view.source) > 1:
        return view.file
    return hashlib.sha256("\0".join(view.ids or []).encode(errors="replace")).hexdigest()


def _run_for(part: Part, runs: list[_Run], within: bool = True) -> _Run | None:
    """The run from the same file, or else that has its samples. File names settle a tie."""
    if own := next((r for r in runs if any(v.source == part.source for v in r.views)), None):
        return own
    ids, words = set(part.ids or []), set(_words(part.file))

    def rank(run: _Run) -> tuple[float, int]:
        share = len(ids & run.ids) / max(1, len(ids)) if within else _share(ids, run.ids)
        alike = max(len(words.intersection(_words(view.file))) for view in run.views)
        return (share if ids else float(not run.ids), alike)

    ranks = {run: rank(run) for run in runs}
    able = [run for run in runs if ranks[run][0] >= (0.9 if within else 0.5)]
    return max(able, key=lambda run: ranks[run][::-1], default=None)


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", name)


def _repeated(stacks: list[list[Part]], runs: list[_Run]) -> set[str]:
    """The IDs that stand for different samples in different runs."""
    counts = Counter(name for run in runs for name in run.ids)
    repeated = {name for name, n in counts.items() if n > 1}
    ids_by_stack = ([name for view in stack for name in set(view.ids or [])] for stack in stacks)
    if repeated and any(map(first_repeated, ids_by_stack)):
        return repeated
    return set(filter(names.BARCODE.fullmatch, repeated))


def _distinct(part: Part, run: _Run | None, repeated: set[str], reading: Reading) -> Part:
    if not part.ids or repeated.isdisjoint(part.ids):
        return part
    if run is None:
        reading.warnings.append(
            f"{part.file!r} has IDs that are in several files, and could not be matched there. "
            f"Write each with its file, as in {min(repeated):.60}_FILE."
        )
        return part
    ids = [f"{name}_{run.name}" if name in repeated else name for name in part.ids]
    return replace(part, ids=ids, default_ids=False)


def _name(stack: list[Part], taken: list[str]) -> str:
    """What the names have in common: rna for rna_1 and rna_2, and run for run1 and run2."""
    given = [view.name for view in stack]
    choices = [given[0]] if len(set(given)) == 1 else []
    for split in (lambda name: re.split(r"[\W_]+", name), _words):
        common = [word for word in split(given[0]) if all(word in split(name) for name in given)]
        choices.append("_".join(common))
    choices += [
        alias
        for alias in stack[0].source[::-1]
        if "/" not in alias and all(alias in v.source for v in stack)
    ]
    joined = "+".join(given) if len(given) < 4 else f"{given[0]}+{len(given) - 1} more"
    return next((name for name in choices if name and name not in taken), joined)


def _stacked(name: str, views: list[Part], reading: Reading) -> Part:
    features, blocks = views[0].features, [view.values for view in views]
    if features and any(view.features != features for view in views):
        for view in views:
            if repeated := first_repeated(view.features or []):
                raise InputError(
                    f"{view.file!r} repeats the feature {repeated[0]!r:.60}, so it cannot be "
                    "stacked by name. Give the files the same features in the same order."
                )
        places = [{feature: j for j, feature in enumerate(view.features or [])} for view in views]
        features = [feature for feature in features if all(feature in own for own in places)]
        blocks = [b[:, [own[f] for f in features]] for b, own in zip(blocks, places, strict=True)]
        if n_lost := len(set().union(*places)) - len(features):
            reading.warnings.append(
                f"{n_lost:,} features of view {name!r} are not in each of its files, and were left "
                "out."
            )
    if any(map(sparse.issparse, blocks)):
        values = sparse.vstack([sparse.csr_array(block) for block in blocks], format="csr")
    else:
        values = np.concatenate(blocks)
    ids = [own for v in views for own in v.ids or (f"{i}_{v.file}" for i in range(len(v)))]
    (reading.notes if reading.fitted or _is_expected(views, reading) else reading.warnings).append(
        f"{quoted(view.file for view in views)} have the same features, and were stacked as "
        f"the view {name!r}. If they are separate views, set stack=no."
    )
    first = replace(views[0], name=name, values=values, ids=ids, features=features)
    return replace(first, default_ids=False, empty_rows=None, axis=None)


def _is_expected(views: list[Part], reading: Reading) -> bool:
    """Whether the files' names or the user say so too, and not only that no ID is shared."""
    return (
        _wish(views[0], reading) == "yes"
        or any(view.axis is None for view in views)
        or "+" not in _name(views, [])
    )
