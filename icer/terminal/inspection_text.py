"""The report that ``icer inspect`` prints."""

from collections.abc import Iterator

from icer.terminal.printable import aligned, printable
from icer_core.data.inspection import Inspection, Preview
from icer_core.reading.plan import describe
from icer_core.reports.plans import Plan

_LONGEST, _MOST_ASIDE = 24, 30
_ALWAYS_SHOWN = ("role", "header_row", "id_column", "samples_in", "layer")


def inspection_text(inspection: Inspection) -> str:
    return "\n".join(map(printable, _lines(inspection)))


def _lines(inspection: Inspection) -> Iterator[str]:
    n_samples, views = inspection["n_samples"], inspection["views"]
    names = [view["name"] for view in views]
    classes = inspection["n_classes"]
    yield f"Samples: {n_samples:,}"
    yield f"IDs: {_first(inspection['first_sample_ids'], n_samples) or 'none; rows go by position'}"
    yield f"Labels: {'none' if classes is None else f'{classes:,} classes'}"
    yield f"Annotations: {', '.join(inspection['annotations']) or 'none'}"

    yield ""
    sizes = [[v["name"], f"{v['n_features']:,}", f"{v['n_observed']:,}"] for v in views]
    widths = [view["n_features"] for view in views]
    features = list(map(_first, inspection["first_feature_names"], widths))
    table = aligned([["view", "features", "observed"], *sizes])
    for line, first in zip(table, ["names" * any(features), *features], strict=True):
        yield f"{line}  {first}".rstrip()

    for preview in inspection.get("previews", []):
        yield ""
        yield from _preview(preview)

    if len(views) > 1:
        yield ""
        overlap = zip(names, inspection["overlap"], strict=True)
        rows = [[name, *(f"{n:,}" for n in row)] for name, row in overlap]
        yield from aligned([["overlap", *names], *rows])

    yield ""
    patterns = [
        [" + ".join(pattern["views"]) or "no view", f"{pattern['n_samples']:,}"]
        for pattern in inspection["patterns"]
    ]
    yield from aligned([["pattern", "samples"], *patterns])
    if (n_rarer := inspection["n_patterns"] - len(patterns)) > 0:
        yield f"and {n_rarer:,} rarer pattern(s)"

    if set_aside := inspection.get("set_aside"):
        yield ""
        rows = [
            [item["file"], item["name"][:_LONGEST], item["reason"]]
            for item in set_aside[:_MOST_ASIDE]
        ]
        yield from map(str.rstrip, aligned([["set aside from", "name", "reason"], *rows], "<<<"))
        if len(set_aside) > _MOST_ASIDE:
            yield "and more, which --json lists"

    if plan := inspection.get("plan"):
        yield ""
        yield from _decisions(plan)

    if inspection["notes"] or inspection["warnings"]:
        yield ""
    yield from (f"Note: {note}" for note in inspection["notes"])
    yield from (f"Warning: {warning}" for warning in inspection["warnings"])


def _decisions(plan: Plan) -> Iterator[str]:
    """A line for each file or part of one. The reason for a guess is among the warnings."""
    for entry in plan["files"][:_MOST_ASIDE]:
        decided = [
            f"{key}={own['value']!r}" + ("" if own["basis"] == "certain" else f" ({own['basis']})")
            for key, own in entry["decisions"].items()
            if own["basis"] != "certain" or key in _ALWAYS_SHOWN
        ]
        if decided:
            yield f"Plan for {describe(entry)}: {', '.join(decided)}"
    if len(plan["files"]) > _MOST_ASIDE:
        yield "and more, which --save-plan writes"


def _preview(preview: Preview) -> Iterator[str]:
    axis = f", samples in {preview['axis']}" if preview["axis"] else ""
    low, high = _cell(preview["low"]), _cell(preview["high"])
    yield f"{preview['name']}: {preview['kind']}, from {low} to {high}{axis}"
    if recipe := preview.get("recipe"):
        yield f"Prepared as: {recipe['words']}"
    rows = [
        [name[:_LONGEST], *map(_cell, row)]
        for name, row in zip(preview["sample_ids"], preview["values"], strict=True)
    ]
    header = [["", *(name[:_LONGEST] for name in preview["feature_names"])]]
    yield from aligned(header * bool(preview["feature_names"]) + rows)


def _cell(value: float | None) -> str:
    return "NA" if value is None else f"{value:.7g}"


def _first(names: list[str], n_in_all: int) -> str:
    return ", ".join(names + ["..."] * (0 < len(names) < n_in_all))
