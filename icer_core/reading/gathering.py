"""From what a user gives to parts: files unpacked, named, read and classified."""

from collections.abc import Iterable, Mapping, Sequence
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
from icer_core.reading.file import File, as_files, results_among, with_titles
from icer_core.reading.formats.archive import unpack
from icer_core.reading.formats.detection import is_archive, read_file
from icer_core.reading.formats.matrix_market import bundle

if TYPE_CHECKING:
    from icer_core.reading.tables.table import Table

Given: TypeAlias = Literal["labels", "annotations", "sample_map"] | None


def list_files(
    paths: Mapping[Given, Sequence[Any]], scratch: Path, reading: Reading
) -> list[tuple[File, Given]]:
    """Each file with the role that the user gave it. Archives are unpacked in ``scratch``."""
    given = [(file, role) for role, own in paths.items() for file in as_files(own)]
    # A file that is among the views and is given as labels too, as with *.csv, is only labels.
    apart = {file.path.resolve() for file, role in given if role}
    views = [file for file, role in given if not role]
    main = [
        f
        for f in views
        if f.path.resolve() not in apart or reading.given.named(f.aliases).get("view_kinds")
    ]
    given = [*((file, None) for file in main or views), *(pair for pair in given if pair[1])]
    listed: list[tuple[File, Given]] = []
    for role in paths:
        files: list[File] = []
        for i, (file, own_role) in enumerate(given):
            if own_role == role:
                files += unpack(file, scratch / str(i), reading) if is_archive(file) else [file]
        if role is None and (results := results_among(files)):
            names = quoted([file.name for file in files if file in results])
            reading.notes.append(f"The results of an earlier fit were ignored: {names}.")
            files = [file for file in files if file not in results]
        listed += [(file, role) for file in with_titles(bundle(files))]
    reading.files.update(alias for file, _ in listed for alias in file.aliases)
    reading.n_files = len(listed)
    return listed


def gather(
    files: Iterable[tuple[File, Given]], objects: Mapping[str, Any], reading: Reading
) -> Parts:
    """``objects`` are in memory, and at least one of them is an AnnData or a MuData."""
    found = Parts()
    tables: list[tuple[File, Table, Given]] = []
    variables: list[Variable] = []
    order = list(objects)
    reading.files.update(objects)
    for name, given in objects.items():
        _add_parts(_of_object(name, given, reading.of(name)), None, name, found)
    for file, role in files:
        own = reading.of(*file.aliases)
        if role is None and own.ignores(file.name, *file.aliases[:2] * bool(file.title)):
            continue
        if role is None and (view := _view_with_options(file, reading)):
            own = reading.of(*file.aliases, view)
        order.append(file.stem)
        contents = read_file(file, own)
        arrays = [content for content in contents if isinstance(content, Variable)]
        for content in contents:
            if isinstance(content, Parts):
                _add_parts(content, role, file.name, found)
            elif not isinstance(content, Variable):
                tables.append((file, content, role))
                order.append(content.names[0])
        if role is None:
            variables += arrays
        elif role == "sample_map" and (arrays or not tables):
            raise InputError(f"The sample map {file.name} is not a table. Save it as CSV.")
        elif len(arrays) == len(contents):
            parts = found.given_labels if role == "labels" else found.annotations
            parts += (
                replace(p, source=own.names) for p in vector_parts(arrays, role, file.name, own)
            )
    if tables:
        from icer_core.reading.tables.roles import classify_tables
        from icer_core.reading.tables.sample_files import merge_sample_files

        merged = merge_sample_files([(f, table) for f, table, role in tables if not role], reading)
        for first, table in merged.items():
            if table is not None:
                order.insert(order.index(first.names[0]), table.name)
        wholes = [(merged.get(own, own), role) for _, own, role in tables]
        classify_tables([(own, role) for own, role in wholes if own is not None], found, reading)
    mixed = bool(found.views)
    classify_variables(variables, found, reading)
    if mixed:  # views of several kinds go back into the order of their files
        found.views.sort(key=lambda view: order.index(view.file))
    if found.given_labels and found.labels:
        ignored = quoted(dict.fromkeys(part.name for part in found.labels))
        reading.notes.append(f"{ignored} was ignored, since a file of labels was given.")
    return replace(found, labels=found.given_labels or found.labels, given_labels=[])


def is_cells(given: Any) -> bool:
    """Whether it is an AnnData or a MuData, whose libraries need not be installed."""
    return all(hasattr(type(given), name) for name in ("obs", "obsm", "obs_names"))


def _of_object(name: str, given: Any, reading: Reading) -> Parts:
    from icer_core.reading.cells import in_memory

    if is_cells(given):
        return in_memory(name, given, reading)
    mixed = [name] * (reading.options.view_kinds == "mixed")
    return Parts([replace(as_part(name, given, mixed, reading.fitted), source=reading.names)])


def _view_with_options(file: File, reading: Reading) -> str | None:
    """The view that a file under a new name turns out to be, when read with that view's options."""
    fitted, options = reading.fitted, reading.remembered("options")
    if not fitted or any(name in options or name in fitted.view_names for name in file.aliases):
        return None
    for view in (view for view in fitted.columns if view in options):
        try:
            contents = read_file(file, reading.trial(*file.aliases, view))
        except InputError:
            continue
        for table in (c for c in contents if not isinstance(c, Parts | Variable)):
            labelled = [table.header, *(table.text(j) for j in range(min(3, len(table.header))))]
            if any(view in fitted.views_with(own) for own in labelled):
                return view
    return None


def _add_parts(parts: Parts, role: Given, source: str, found: Parts) -> None:
    if role == "labels" and not parts.labels:
        columns = [part.name for part in parts.annotations]
        raise InputError(
            f"{source} was given as labels. Set labels_from to the column that holds them: it "
            f"has {quoted(columns) or 'none'}.",
            suggest=["labels_from"],
            values={"labels_from": columns[:50]},
        )
    found.views += [] if role else parts.views
    found.given_labels += parts.labels if role == "labels" else []
    found.labels += [] if role else parts.labels
    found.annotations += parts.annotations + (parts.labels if role == "annotations" else [])
