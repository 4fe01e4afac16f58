"""Files with the same features and other samples as one view, and each sample's file noted.

The files may be batches or conditions. Only the user knows, and says so in ``batch_from``.
"""

import hashlib
import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse

from icer_core.data import names
from icer_core.data.alignment import first_repeated, loose_keys, positions_in
from icer_core.data.groups import STACKED_FILES
from icer_core.data.parts import Part, grouped, quoted
from icer_core.data.validation import check_view_count
from icer_core.errors import InputError
from icer_core.reading.aside import across
from icer_core.reading.context import Parts, Reading
from icer_core.reading.plan import IS_VIEW, certain, given, guess
from icer_core.reports.plans import Decision

_BY_CHANCE, _BARCODES_BY_CHANCE = 0.1, 0.5


@dataclass(eq=False)
class _Run:
    """At most one file of each stack, all with much the same samples."""

    name: str
    views: list[Part]
    ids: set[str]


def stack_views(found: Parts, reading: Reading) -> dict[str, Any]:
    """Name and stack the views of ``found`` in place. Return what a model keeps of their runs."""
    planned = _planned_names(found.views, reading)
    stacks = _decide_stacks(found.views, planned, reading)
    alone = [[view] for view in found.views if not any(view in stack for stack in stacks)]
    decisions = _decide_names([*stacks, *alone], planned, reading)
    column = reading.remembered("stacked_as") or ""
    is_batch = reading.fitted and column in reading.fitted.batch_from
    runs = _runs([*stacks, *alone] if is_batch else stacks, reading)  # one file is a batch too
    renamed, column = _tell_runs_apart(found, stacks, runs, reading)
    views = {}
    for stack, decision in zip([*stacks, *alone], decisions, strict=True):
        name, members = str(decision["value"]), [renamed[view] for view in stack]
        whole = _stacked(name, members, reading) if len(stack) > 1 else members[0]
        views[stack[0]] = replace(whole, name=name)
        for view in stack:
            own = reading.at(view)
            role = "view" if view.categories is None else "mixed"
            own.decide("role", partial(certain, role, IS_VIEW), among=())
            own.record("view", decision)
            own.record_features(view.features or [], across(view.axis))
    found.views[:] = [views[view] for view in found.views if view in views]
    check_view_count(len(found.views))
    if repeated := first_repeated([view.name for view in found.views]):
        raise InputError(
            f"{repeated[1]} views are named {repeated[0]!r}. Views are named after their files, "
            "sheets or variables: rename one, or give it only once."
        )
    batches = {batch_key(view): run.name for run in runs for view in run.views}
    return {"batches": batches, "stacked_as": column} if runs else {}


def _planned_names(views: list[Part], reading: Reading) -> dict[Part, str]:
    """A model's view that comes under its own name keeps that."""
    known = reading.fitted.view_names if reading.fitted else []
    found = {
        view: view.name if view.name in known else reading.at(view).options.view for view in views
    }
    return {view: name for view, name in found.items() if name}


def _decide_stacks(
    views: list[Part], planned: dict[Part, str], reading: Reading
) -> list[list[Part]]:
    """The views that a plan gives one name. Without a name for each, those that look alike."""
    is_asked = any(reading.of(view.name, *view.source).options.stack for view in views)
    if len(planned) == len(views) and not is_asked:
        return [stack for stack in grouped(views, planned.get).values() if len(stack) > 1]
    stacks = (stack for group in _alike(views, reading) for stack in _stacks(group, reading))
    return [s for s in stacks if is_asked or len({planned[v] for v in s if v in planned}) < 2]


def _decide_names(
    stacks: list[list[Part]], planned: dict[Part, str], reading: Reading
) -> list[Decision]:
    """For each stack of one or more views, the name of the whole."""
    taken = [view.name for stack in stacks for view in stack]
    n_alone = Counter(stack[0].name for stack in stacks if len(stack) == 1)
    decisions = []
    for stack in stacks:
        first, *rest = stack
        name = next((planned[view] for view in stack if view in planned), None)
        if not rest:  # the assays of two files of the same cells may have one name
            is_shared = first.part_of and n_alone[first.name] > 1
            own = f"{first.part_of}.{first.name}" if is_shared else first.name
            decisions.append(given(name) if name else certain(own, "Its file calls it so."))
            continue
        whole = name or _name(stack, [x for x in taken if all(x != view.name for view in stack)])
        taken.append(whole)
        reason = (
            f"{quoted(view.file for view in stack)} have the same features, and were stacked as "
            f"the view {whole!r}. If they are separate views, set stack=no."
        )
        if name or reading.fitted or _is_expected(stack, reading):
            reading.notes.append(reason)
            decisions.append(given(name) if name else certain(whole, reason))
        else:
            decisions.append(guess(whole, reason))
    return decisions


def _tell_runs_apart(
    found: Parts, stacks: list[list[Part]], runs: list[_Run], reading: Reading
) -> tuple[dict[Part, Part], str | None]:
    """Each view with IDs that no other run has, and the annotation that now holds the runs."""
    if not runs:
        return {view: view for view in found.views}, None
    if repeated := _repeated(stacks, runs):
        reading.notes.append(
            f"{len(repeated):,} IDs are in several files, and had the file's name added."
        )
        for parts in found.with_rows()[1:]:
            parts[:] = [_distinct(p, _run_for(p, runs), repeated, reading) for p in parts]
    run_of = {view: run for run in runs for view in run.views}
    run_of |= {v: run for v in found.views if v not in run_of and (run := _run_for(v, runs))}
    renamed = {view: _distinct(view, run_of.get(view), repeated, reading) for view in found.views}

    taken, column = {part.name for part in found.annotations}, reading.remembered("stacked_as")
    if column and column in taken:  # the batches of new samples may come with them
        return renamed, column
    if not column:
        column = STACKED_FILES
        while column in taken:
            column += "_"
    for view, run in run_of.items():
        values = np.full(len(view), run.name, object)
        found.annotations.append(renamed[view].describing(column, values))
    if not reading.fitted:
        reading.notes.append(
            f"The annotation {column!r} says which file each sample came from. What differs "
            f"between the files is kept. If they are batches, set batch_from={column} to remove it."
        )
    return renamed, column


def share_features(first: Part, second: Part) -> bool:
    """Whether most features of the wider view are the other's too."""
    own, other = first.features or [], second.features or []
    if 2 * min(len(own), len(other)) <= max(len(own), len(other)):
        return False
    return own == other or 2 * len(set(own).intersection(other)) > max(len(own), len(other))


def _alike(views: list[Part], reading: Reading) -> list[list[Part]]:
    """The groups of views that could be one: from several files, and for the same assay."""
    groups: list[list[Part]] = []
    for view in (view for view in views if _wish(view, reading) != "no"):
        if group := next((g for g in groups if _could_stack(g[0], view, reading)), None):
            group.append(view)
        else:
            groups.append([view])
    return [group for group in groups if len(group) > 1]


def _could_stack(first: Part, second: Part, reading: Reading) -> bool:
    if first.source == second.source or _assay(first) != _assay(second):
        return False
    if (first.categories is None) != (second.categories is None):
        return False
    is_meant = _assay(first) or _wish(first, reading) == _wish(second, reading) == "yes"
    if not first.features or not second.features:
        is_alike = first.values.shape[1] == second.values.shape[1]
        return bool(is_meant) and is_alike and first.features == second.features
    if not share_features(first, second):
        return False
    if is_meant or set(first.features) == set(second.features):
        return True
    if first.ids and second.ids and set(first.ids).isdisjoint(second.ids):
        reading.warnings.append(
            f"{first.name!r} and {second.name!r} share most features and no sample. To stack "
            "them as one view, on the features that both have, set stack=yes."
        )
    return False


def _assay(view: Part) -> str | None:
    """The name of a view that is one of several in its file."""
    return None if view.name in view.source else view.name


def _wish(view: Part, reading: Reading) -> str:
    options = reading.of(view.name, *view.source).options
    return options.stack or ("no" if options.match_ids in ("exact", "position") else "auto")


def _stacks(group: list[Part], reading: Reading) -> list[list[Part]]:
    """The group as one stack, as none, or as several such as rna_1, rna_2 and cnv_1, cnv_2."""
    if reading.fitted and len(reading.fitted.views_with(group[0].features or [])) == 1:
        return [group]
    asked = [view for view in group if _wish(view, reading) == "yes"]
    by_word = grouped(group, lambda view: re.sub(r"[\W_]*\d+", "", view.name))
    are_series = len(by_word) > 1 and min(map(len, by_word.values())) > 1
    if are_series and (asked or _most_shared(group)[0] >= _BARCODES_BY_CHANCE):
        return [stack for own in by_word.values() for stack in _stacks(own, reading)]
    if asked:
        return [asked if len(asked) > 1 else group]
    if any(view.ids is None or view.default_ids for view in group):
        return []
    return [] if _share_samples(group, reading) else [group]


def _share_samples(group: list[Part], reading: Reading) -> bool:
    """A few IDs in common may be chance, above all among the barcodes of cells."""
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
    return share > 0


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
                name = f"new {view.file}" if is_new else view.file
                runs.append(_Run(name, [view], set(view.ids or [])))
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
    ids, words = set(part.ids or []), set(names.words_in(part.file))

    def rank(run: _Run) -> tuple[float, int]:
        share = len(ids & run.ids) / max(1, len(ids)) if within else _share(ids, run.ids)
        alike = max(len(words.intersection(names.words_in(view.file))) for view in run.views)
        return (share if ids else float(not run.ids), alike)

    ranks = {run: rank(run) for run in runs}
    able = [run for run in runs if ranks[run][0] >= (0.9 if within else 0.5)]
    return max(able, key=lambda run: ranks[run][::-1], default=None)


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
    for split in (lambda name: re.split(r"[\W_]+", name), names.words_in):
        common = [word for word in split(given[0]) if all(word in split(name) for name in given)]
        choices.append("_".join(common))
    aliases = (alias for alias in reversed(stack[0].source) if "/" not in alias)
    choices += (alias for alias in aliases if all(alias in view.source for view in stack))
    joined = "+".join(given) if len(given) < 4 else f"{given[0]}+{len(given) - 1} more"
    return next((name for name in choices if name and name not in taken), joined)


def _stacked(name: str, views: list[Part], reading: Reading) -> Part:
    if any(view.features != views[0].features for view in views):
        views = _on_shared_features(name, views, reading)
    blocks = [view.values for view in views]
    forms = {(block.shape[1], block.dtype == object) for block in blocks}
    if len(forms) > 1 or not blocks[0].shape[1]:
        raise InputError(
            f"{quoted(view.file for view in views)} have other features, and so cannot be stacked "
            f"as the view {name!r}. Give each a name of its own."
        )
    if any(map(sparse.issparse, blocks)):
        values = sparse.vstack([sparse.csr_array(block) for block in blocks], format="csr")
    else:
        values = np.concatenate(blocks)
    ids = [own for v in views for own in v.ids or (f"{i}_{v.file}" for i in range(len(v)))]
    return replace(views[0], values=values, ids=ids, default_ids=False, empty_rows=None, axis=None)


def _on_shared_features(name: str, views: list[Part], reading: Reading) -> list[Part]:
    for view in views:
        if repeated := first_repeated(view.features or []):
            raise InputError(
                f"{view.file!r} repeats the feature {repeated[0]!r:.60}, so it cannot be "
                "stacked by name. Give the files the same features in the same order."
            )
    held = [set(view.features or []) for view in views]
    shared = [feature for feature in views[0].features or [] if all(feature in own for own in held)]
    if n_lost := len(set().union(*held)) - len(shared):
        reading.warnings.append(
            f"{n_lost:,} features of view {name!r} are not in each of its files, and were left out."
        )
    return [v.take_features(positions_in(v.features or [], shared).tolist()) for v in views]


def _is_expected(views: list[Part], reading: Reading) -> bool:
    """Whether the files' names or the user say so too, and not only that no ID is shared."""
    return (
        _wish(views[0], reading) == "yes"
        or any(view.axis is None for view in views)
        or "+" not in _name(views, [])
    )
