"""One name for each sample, where the files map, wrap or cut its ID in different ways."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from icer_core.data import names
from icer_core.data.alignment import first_repeated, loose_keys
from icer_core.data.parts import Part, quoted
from icer_core.errors import InputError
from icer_core.reading.context import Parts, Reading
from icer_core.reading.file import common_start
from icer_core.reading.plan import guess
from icer_core.reading.stacking import share_features

_SEPARATOR = re.compile(r"[\W_]+")
_FOLDERS = re.compile(r".*[/\\]")
_DECIMAL = re.compile(r"\d+\.\d+")
# A vial's letter follows the number of a long barcode with no separator.
_CUT = re.compile(r"[\W_]|(?<=.{9}\d)[A-Za-z]")
_MOST_WORDS, _PROBED = 8, 300


@dataclass(eq=False)
class _List:
    """The IDs of one table, which its parts share. ``rows`` are its rows that they now name."""

    parts: list[Part]
    ids: list[str]
    is_view: bool
    how: str
    rows: np.ndarray | None = None

    @property
    def file(self) -> str:
        return self.parts[0].file


def unify_ids(found: Parts, reading: Reading) -> None:
    """Rename the rows of ``found`` in place."""
    by_identity: dict[int, _List] = {}
    for part in (part for parts in found.with_rows() for part in parts):
        if part.ids and not part.default_ids:
            own = _List([], part.ids, part in found.views, _how(reading.of(*part.source)))
            by_identity.setdefault(id(part.ids), own).parts.append(part)
    lists = list(by_identity.values())
    for sample_map in found.sample_maps:
        _apply_map(sample_map, lists, reading)
    free = [own for own in lists if own.how in ("auto", "loose")]
    if any(own.ids != free[0].ids for own in free):
        _join_barcodes(free, reading)
        _unwrap(free, reading)
        _join_cuts(free, reading)
        if reading.of().options.match_ids != "loose":
            _spell_as_the_others(lists)
    renamed = {
        part: replace(part if own.rows is None else part.take(own.rows), ids=own.ids)
        for own in lists
        for part in own.parts
        if own.ids is not part.ids
    }
    for parts in found.with_rows():
        parts[:] = [renamed.get(part, part) for part in parts]


def _how(reading: Reading) -> str:
    earlier = reading.as_in_fit("match_ids")
    return str(reading.options.match_ids or (earlier["value"] if earlier else "auto"))


def _unwrapped(ids: Sequence[str]) -> Iterator[list[str]]:
    """The IDs as they are, and then without more and more of the words that all of them share."""
    forms = [list(ids)]
    if all(map(_FOLDERS.match, ids)):
        forms.append([_FOLDERS.sub("", name) for name in ids])
    for form in forms:
        start, end = common_start(form), common_start([name[::-1] for name in form])
        fronts, backs = ([0, *(m.end() for m in _SEPARATOR.finditer(x))] for x in (start, end))
        for front, back in product(fronts[:1] + fronts[1:][-_MOST_WORDS:], backs[:_MOST_WORDS]):
            if len(form) > 1 or not front + back:
                yield [name[front : len(name) - back] for name in form]


def _apply_map(table: Part, lists: list[_List], reading: Reading) -> None:
    """Each row holds a sample's ID and its other names. A view's name may head a column of them,
    or stand beside them in the column ``assay``."""
    titles = {name for own in lists for name in (own.parts[0].name, *own.parts[0].source)}
    n_renamed = 0
    for own in lists:
        others = titles - {own.parts[0].name, *own.parts[0].source}
        mapping, mapped = _mapping(table, set(own.ids), others)
        # A table that has the samples' own IDs already may hold some others' by chance.
        if len(mapping) > len(mapped - mapping.keys()) or not mapping.keys() & mapped:
            own.ids = [mapping.get(name, name) for name in own.ids] if mapping else own.ids
            n_renamed += len(mapping)
    (reading.notes if n_renamed else reading.warnings).append(
        f"The sample map {table.name!r} renamed {n_renamed:,} IDs."
    )


def _mapping(table: Part, ids: set[str], other_files: set[str]) -> tuple[dict[str, str], set[str]]:
    """The sample that each of a file's ``ids`` stands for, and those that are a sample's own."""
    header = table.features or []
    assay = names.matches(names.LONG_COLUMNS["view"], header)[:1]
    columns = [j for j in range(len(header)) if j not in assay]
    first = next((j for j in names.matches(names.MAIN_ID, header) if j in columns), columns[0])
    columns = [j for j in columns if j != first and header[j] not in other_files]
    mapping: dict[str, str] = {}
    for row in table.values.tolist():
        if not row[first] or (assay and row[assay[0]] in other_files):
            continue
        for name in ids.intersection(row[j] for j in columns):
            if mapping.setdefault(name, row[first]) != row[first]:
                raise InputError(
                    f"In the sample map {table.name!r}, {name!r:.60} is both "
                    f"{mapping[name]!r:.60} and {row[first]!r:.60}. Put the samples' own IDs in "
                    "the first column, and head each other column with its file's name."
                )
    return mapping, ids.intersection(table.values[:, first])


def _unwrap(lists: list[_List], reading: Reading) -> None:
    """Join groups of tables that share no ID, if they do without a prefix, a suffix or a path."""
    first = set(lists[0].ids)
    if not any(first.isdisjoint(own.ids) for own in lists):
        return
    groups: list[tuple[list[_List], set[str]]] = []
    for own in lists:
        members, ids = [own], set(own.ids)
        for other in [group for group in groups if not ids.isdisjoint(group[1])]:
            groups.remove(other)
            members, ids = other[0] + members, ids | other[1]
        groups.append((members, ids))
    main, *rest = sorted((members for members, _ in groups), key=lambda m: lists.index(m[0]))
    for group in rest:
        sides = [list(dict.fromkeys(name for own in g for name in own.ids)) for g in (main, group)]
        views = ([p for own in g if own.is_view for p in own.parts] for g in (main, group))
        could_be_batches = any(share_features(a, b) for a, b in product(*views))
        if forms := match_wrapped(sides[0], sides[1], could_be_batches):
            for members, before, after in zip((main, group), sides, forms, strict=True):
                _rename(members, dict(zip(before, after, strict=True)), reading)
            main = main + group


def match_wrapped(
    these: list[str], those: list[str], could_be_batches: bool
) -> tuple[list[str], list[str]] | None:
    """Both lists of IDs, without what keeps most of the shorter from matching the other.

    Both lose something only if that leaves more than a count, and they are no batches.
    """
    forms = [[(form, set(loose_keys(form))) for form in _unwrapped(ids)] for ids in (these, those)]
    best, most = None, min(len(these), len(those)) / 2 - 0.25
    if forms[0][0][1] & forms[1][0][1]:
        return None
    for (a, (first, own)), (b, (second, other)) in product(*map(enumerate, forms)):
        shared = (own & other) - {""}
        if a and b and (could_be_batches or all(map(str.isdigit, shared))):
            continue
        if len(shared) > most and not (first_repeated(first) or first_repeated(second)):
            best, most = (first, second), len(shared)
    if best or could_be_batches:
        return best
    for first, second in ((_within(these, those), those), (these, _within(those, these))):
        if len(set(first) & set(second)) > max(1, most):
            return None if first_repeated(first) or first_repeated(second) else (first, second)
    return None


def _within(ids: list[str], others: list[str]) -> list[str]:
    """Each ID as the longest of the others that it holds, such as S1 for GSM7_S1.CEL.

    That must end at a separator on either side, or at what all of the IDs have there.
    """
    known = {name for name in others if not name.isdigit() and len(name) > 1}
    lengths = sorted(set(map(len, known)), reverse=True)
    front, back = len(common_start(ids)), len(common_start([name[::-1] for name in ids]))

    def is_cut(name: str, i: int, is_shared: bool) -> bool:
        around = name[max(0, i - 1) : i + 1]
        return len(around) < 2 or not around.isalnum() or (is_shared and not around.isdigit())

    def held(name: str) -> str:
        for n in lengths:
            for i in (i for i in range(len(name) - n + 1) if name[i : i + n] in known):
                if is_cut(name, i, i <= front) and is_cut(name, i + n, len(name) - i - n <= back):
                    return name[i : i + n]
        return name

    probed = ids[:: 1 + len(ids) // _PROBED]
    return ids if list(map(held, probed)) == probed else list(map(held, ids))


def _join_barcodes(lists: list[_List], reading: Reading) -> None:
    """Each assay has its own aliquot, so barcodes that go on past the sample differ there."""
    keys = [
        {name: m[1] for name in own.ids if (m := names.ALIQUOT.fullmatch(name))}
        if any(map(names.ALIQUOT.fullmatch, own.ids[:_PROBED]))
        else {}
        for own in lists
    ]
    spellings: dict[str, dict[int, set[str]]] = {}
    for i, own_keys in enumerate(keys):
        for name, key in own_keys.items():
            spellings.setdefault(key, {}).setdefault(i, set()).add(name)
    unlike = {key for key, by_list in spellings.items() if not set.intersection(*by_list.values())}
    for own, own_keys in zip(lists, keys, strict=True):
        _rename([own], {name: key for name, key in own_keys.items() if key in unlike}, reading)


def _join_cuts(lists: list[_List], reading: Reading) -> None:
    """An ID that is the start of one in another table, up to a separator, is the same sample."""
    probed = (
        name
        for own in lists
        for name in (*own.ids[:: 1 + len(own.ids) // _PROBED], max(own.ids, key=len))
    )
    starts = {start for name in probed for start in _starts(name)}
    if all(starts.isdisjoint(own.ids) for own in lists):
        return
    views = [own for own in lists if own.is_view]
    held = [set(own.ids) for own in views]
    known = set().union(*held)
    cuts = _cuts([name for name in known if not all(name in ids for ids in held)], known)
    cuts = {a: b for a, b in cuts.items() if not any(a in ids and b in ids for ids in held)}
    for own in views:
        _rename([own], cuts, reading)
    known = {cuts.get(name, name) for name in known} if cuts else known
    for own in (own for own in lists if not own.is_view):
        _spread_rows(own, known, reading)
        cuts = _cuts([name for name in own.ids if name not in known], known - set(own.ids))
        _rename([own], cuts, reading)


def _spread_rows(own: _List, samples: set[str], reading: Reading) -> None:
    """A patient's row describes each of the patient's samples."""
    if wider := _cuts(sorted(samples.difference(own.ids)), set(own.ids)):
        row_of = {name: row for row, name in enumerate(own.ids)}
        starts = set(wider.values()) - samples
        kept = [row for row, name in enumerate(own.ids) if name not in starts]
        own.rows = np.array([*kept, *(row_of[start] for start in wider.values())])
        own.ids = [*(own.ids[row] for row in kept), *wider]
        name, start = next(iter(wider.items()))
        _report(own, len(wider), start, name, reading)


def _cuts(ids: list[str], shorter: set[str]) -> dict[str, str]:
    return {name: start for name in ids for start in _starts(name)[::-1] if start in shorter}


def _starts(name: str) -> list[str]:
    """What it could be cut to, the shortest first."""
    return [] if _DECIMAL.fullmatch(name) else [name[: m.start()] for m in _CUT.finditer(name, 2)]


def _rename(lists: list[_List], mapping: dict[str, str], reading: Reading) -> None:
    for own in lists if mapping else ():
        changed = {name: mapping[name] for name in own.ids if mapping.get(name, name) != name}
        if not changed:
            continue
        ids = [changed.get(name, name) for name in own.ids]
        merged = first_repeated([changed.get(name, name) for name in dict.fromkeys(own.ids)])
        repeats = reading.of(*own.parts[0].source).options.repeated_ids
        if merged and own.is_view and repeats in (None, "refuse"):
            both = [name for name, new in zip(own.ids, ids, strict=True) if new == merged[0]]
            raise InputError(
                f"In {own.file!r}, {quoted(both)} all seem to be {merged[0]!r:.60} of another "
                f"table. Set repeated_ids={own.file}=first or mean if they are one sample, or "
                f"match_ids={own.file}=exact if none is, or give a sample map.",
                suggest=["repeated_ids", "match_ids"],
                file=own.file,
            )
        own.ids = ids
        _report(own, len(changed), *next(iter(changed.items())), reading)


def _report(own: _List, count: int, before: str, after: str, reading: Reading) -> None:
    reason = (
        f"To match the other files, {count:,} IDs of {own.file!r} were changed, such as "
        f"{before!r:.80} to {after!r:.80}. If they are other samples, set "
        f"match_ids={own.file}=exact."
    )
    at_file = reading.of(*own.parts[0].source)
    if at_file.follows_plan("match_ids"):
        reading.warnings.append(reason)  # no plan says which IDs another cohort has
    else:
        at_file.record("match_ids", guess(own.how, reason))


def _spell_as_the_others(lists: list[_List]) -> None:
    """For the tables that alone are to be matched loosely."""
    if loose := [own for own in lists if own.how == "loose"]:
        spelling: dict[str, str] = {}
        for own in sorted(lists, key=loose.__contains__):
            keys = loose_keys(own.ids)
            for key, name in zip(keys, own.ids, strict=True):
                spelling.setdefault(key, name)
            if own in loose:
                own.ids = [spelling[key] for key in keys]
