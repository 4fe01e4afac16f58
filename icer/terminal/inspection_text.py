"""The report that ``icer inspect`` prints."""

from collections.abc import Iterator

from icer.terminal.printable import aligned, printable
from icer_core.data.inspection import Inspection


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

    if inspection["notes"] or inspection["warnings"]:
        yield ""
    yield from (f"Note: {note}" for note in inspection["notes"])
    yield from (f"Warning: {warning}" for warning in inspection["warnings"])


def _first(names: list[str], n_in_all: int) -> str:
    return ", ".join(names + ["..."] * (0 < len(names) < n_in_all))
