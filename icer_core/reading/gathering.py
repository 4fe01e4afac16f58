"""From what a user gives to parts: files unpacked, named, opened and classified."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from icer_core.data.parts import quoted
from icer_core.data.validation import as_part
from icer_core.errors import InputError
from icer_core.reading.arrays.roles import classify_variables
from icer_core.reading.arrays.variables import Variable
from icer_core.reading.arrays.vectors import vector_parts
from icer_core.reading.context import Parts, Reading
from icer_core.reading.file import File, as_files, names_in_plan, results_among, with_titles
from icer_core.reading.following import opening
from icer_core.reading.formats.archive import unpack
from icer_core.reading.formats.detection import TABLE_FORMATS, is_archive, read_file, unpacked
from icer_core.reading.formats.matrix_market import bundle
from icer_core.reading.plan import given
from icer_core.reports.plans import Entry

if TYPE_CHECKING:
    from icer_core.reading.formats.detection import Content
    from icer_core.reading.tables.table import Table

Given: TypeAlias = Literal["labels", "annotations", "sample_map"] | None


def list_files(
    paths: Mapping[Given, Sequence[Any]], scratch: Path, reading: Reading
) -> list[tuple[File, Given]]:
    """Each file with the role that the user gave it. Archives are unpacked in ``scratch``."""
    by_role = {role: as_files(own) for role, own in paths.items()}
    # A file that is among the views and is given as labels too, as with *.csv, is only labels.
    apart = {file.path.resolve() for role, own in by_role.items() if role for file in own}
    mixed = {s.scope for s in reading.settings if s.option == "view_kinds"}
    views = [f for f in by_role[None] if f.path.resolve() not in apart or mixed & {*f.aliases}]
    by_role[None] = views or by_role[None]
    listed: list[tuple[File, Given]] = []
    for role, own in by_role.items():
        files: list[File] = []
        for i, file in enumerate(own):
            files += unpack(file, scratch / f"{role}{i}", reading) if is_archive(file) else [file]
        files = files if role else _data_among(files, reading)
        listed += [(file, role) for file in with_titles(bundle(files))]
    reading.add_files(names_in_plan(file for file, _ in listed))
    return listed


def _data_among(files: list[File], reading: Reading) -> list[File]:
    """A folder's files may come one by one, as they do from a browser or from a shell's *."""
    if results := results_among(files):
        names = quoted([file.name for file in files if file in results])
        reading.notes.append(f"The results of an earlier fit were ignored: {names}.")
    files = [file for file in files if file not in results]
    data = [file for file in files if not file.is_never_data]
    for file in files if data else ():
        if file.is_never_data:
            said = reading.warnings if file.suffix in (".json", ".xml") else reading.notes
            said.append(f"{file.name!r:.80} is no table or array, and was passed over.")
    return data or files


def gather(
    files: Iterable[tuple[File, Given]], objects: Mapping[str, Any], reading: Reading
) -> Parts:
    """``objects`` are in memory, and at least one of them is an AnnData or a MuData."""
    found = Parts()
    tables: list[tuple[File, Table, Given]] = []
    variables: list[Variable] = []
    reading.add_files({(name,): name for name in objects})
    for name, value in objects.items():
        _add_parts(_of_object(name, value, reading.of(name)), None, name, found)
    order = list(objects)
    for file, role in files:
        named = (file.name, *file.aliases[:2]) if file.title else (file.name,)
        if role is None and (own := reading.of(*file.aliases)).leaves_out(*named):
            own.entry["format"] = "unread"  # so that this entry is not taken for an edit
            continue
        contents = _open(file, reading)
        own_tables = [x for x in contents if not isinstance(x, Parts | Variable)]
        tables += [(file, table, role) for table in own_tables]
        order += [file.stem, *(table.names[0] for table in own_tables)]
        variables += _add_contents(file, contents, role, found, reading.of(*file.aliases))
    if tables:
        from icer_core.reading.tables.roles import classify_tables
        from icer_core.reading.tables.sample_files import merge_sample_files

        classify_tables(merge_sample_files(tables, order, reading), found, reading)
    has_other_views = bool(found.views)
    classify_variables(variables, found, reading)
    if has_other_views:  # views of several kinds go back into the order of their files
        found.views.sort(key=lambda view: order.index(view.file))
    if found.given_labels and found.labels:
        ignored = quoted(dict.fromkeys(part.name for part in found.labels))
        reading.notes.append(f"{ignored} was ignored, since a file of labels was given.")
    return replace(found, labels=found.given_labels or found.labels, given_labels=[])


def is_cells(given: Any) -> bool:
    """Whether it is an AnnData or a MuData, whose libraries need not be installed."""
    return all(hasattr(type(given), name) for name in ("obs", "obsm", "obs_names"))


def _of_object(name: str, value: Any, reading: Reading) -> Parts:
    from icer_core.reading.cells import in_memory

    if is_cells(value):
        return in_memory(name, value, reading)
    is_mixed = "mixed" in (reading.options.view_kinds, reading.options.role)
    view = as_part(name, value, [name] if is_mixed else [], reading.fitted)
    return Parts([replace(view, source=reading.names)])


def _open(file: File, reading: Reading) -> "list[Content]":
    """By the earlier plan's entry for it, even if it had another name there."""
    earlier, own = reading.earlier, reading.of(*file.aliases)
    file, kind = unpacked(file, own)
    name = own.place[0]
    if kind in TABLE_FORMATS and not earlier.knows(name):
        for entry in earlier.candidates():
            if contents := _try_entry(file, kind, entry, own):
                return contents
    for plan in (earlier, reading.edits):
        is_open = not earlier.knows(name) and not plan.knows(name)
        if is_open and (alike := plan.find_unnamed(name, reading.files.values())):
            plan.bind(own.place, alike, is_whole_file=alike["part"] is not None)
    return read_file(file, kind, own.of())


def _try_entry(file: File, kind: str, entry: Entry, reading: Reading) -> "list[Content] | None":
    """Its tables, if opened as the entry says they have the features of one that says the same."""
    earlier, name = reading.earlier, reading.place[0]
    records: list[list[Any]] = [reading.notes, reading.warnings, reading.sizes]
    before = list(map(list, records))
    contents: list[Any] = []
    earlier.bind(reading.place, entry)
    with suppress(InputError):  # the file is opened once more, which gives the error if it stays
        contents = read_file(file, kind, reading.of())
    earlier.unbind(name)
    for table in contents:
        place = reading.of(*table.names).place
        match = earlier.find(place[1] or name, table.all_names())
        if match and (len(contents) > 1 or opening(match) == opening(entry)):
            earlier.bind(place, match)
    if earlier.knows(name):
        return contents
    for record, kept in zip(records, before, strict=True):
        record[:] = kept
    for place in [place for place in reading.entries if place[0] == name]:
        del reading.entries[place]
    return None


def _add_contents(
    file: File, contents: "list[Content]", role: Given, found: Parts, reading: Reading
) -> list[Variable]:
    """Add what is no table, except for the variables whose roles are still open."""
    arrays = [content for content in contents if isinstance(content, Variable)]
    cells = [content for content in contents if isinstance(content, Parts)]
    if len(arrays) + len(cells) < len(contents):
        return [] if role else arrays
    if role == "sample_map":
        raise InputError(f"The sample map {file.name} is not a table. Save it as CSV.")
    if not role and reading.options.role in ("labels", "annotations"):
        role = reading.options.role
    if role:
        reading.record("role", given(role))
    for parts in cells:
        _add_parts(parts, role, file.name, found)
    if role and not cells:
        vectors = vector_parts(arrays, role, file.name, reading)
        described = found.given_labels if role == "labels" else found.annotations
        described += (replace(part, source=reading.names) for part in vectors)
    return [] if role else arrays


def _add_parts(parts: Parts, role: Given, source: str, found: Parts) -> None:
    if role == "labels" and not parts.labels:
        columns = [part.name for part in parts.annotations]
        raise InputError(
            f"{source} was given as labels. Set labels_from to the column that holds them: it "
            f"has {quoted(columns) or 'none'}.",
            suggest=["labels_from"],
            values={"labels_from": columns[:50]},
        )
    found.annotations += parts.annotations
    if role is None:
        found.views += parts.views
        found.labels += parts.labels
    elif role == "labels":
        found.given_labels += parts.labels
    else:
        found.annotations += parts.labels
