"""The findings as the default report holds them: with no ID and no single sample's annotations.

They are made from the findings alone, so jobs of every release are covered. Those hold only some
of the IDs, so a text is kept for being known to be harmless, and not for matching no ID.
"""

import hashlib
import json
import re
from typing import Any

from icer_core.evidence.colouring import FEWEST_ALIKE
from icer_core.export.methods import with_methods
from icer_core.export.without_samples.annotations import (
    Levels,
    hide_in_survival,
    hide_levels,
    is_named_as_id,
    shown_level,
)
from icer_core.export.without_samples.texts import HIDDEN, Redactor, distinctive_ids
from icer_core.reports.clusters import cluster_title
from icer_core.reports.edits import Edit, Step
from icer_core.reports.features import HeatMap
from icer_core.reports.findings import Findings, Scatter
from icer_core.reports.manifest import Cohort, Manifest

_BETWEEN_WORDS = re.compile(r"[\s,;:()+/]+")
_OF_EACH_POINT = ("x", "y", "labels", "confidence", "shares", "missing")


def without_samples(findings: Findings) -> dict[str, Any]:
    """A copy, in which ``scatter["sample_ids"]`` is None."""
    ids = distinctive_ids(findings["scatter"])
    small = {c["cluster"] for c in findings["clusters"] if c["size"] < FEWEST_ALIKE}
    levels = {
        a["annotation"]: hide_levels(a, findings, ids, small) for a in findings["associations"]
    }
    names, nameless = findings["cluster_names"], _clusters_to_leave_nameless(findings, ids, small)
    hidden = {name for k, name in enumerate(names or []) if k in nameless}
    by_samples = _views_whose_features_are_samples(findings, ids)
    shown: dict[str, Any] = {
        **findings,
        "scatter": _nameless_points(findings["scatter"]),
        "heat_map": findings["heat_map"] and _nameless_columns(findings["heat_map"], by_samples),
        "markers": [
            {**marker, "feature": HIDDEN} if marker["view"] in by_samples else marker
            for marker in findings["markers"]
        ],
        "associations": [own.association for own in levels.values()],
        "confounded_batches": [
            batch
            if batch["covariate"]
            else {**batch, "batch": shown_level(levels, batch["column"], batch["batch"])}
            for batch in findings["confounded_batches"]
        ],
        "survival": findings["survival"] and hide_in_survival(findings["survival"], levels),
        "cluster_names": names
        and [None if k in nameless else name for k, name in enumerate(names)],
        "parent": None,
    }
    titles = {cluster_title(k, names): str(k) for k in nameless}
    redact = Redactor(_harmless_names(shown, levels), ids, titles)
    shown["warnings"] = [redact(warning) for warning in findings["warnings"]]
    shown["edits"] = [
        {**_without_names(step, hidden, ids), "warnings": [*map(redact, step["warnings"])]}
        for step in findings["edits"]
    ]
    shown["manifest"] = _without_files(findings["manifest"], shown["edits"])
    shown["verdict"] = findings["verdict"] and redact(findings["verdict"])
    if shown["survival"]:
        shown["survival"]["notes"] = [redact(note) for note in shown["survival"]["notes"]]
    return shown


def _without_files(manifest: Manifest, edits: list[Step]) -> Manifest:
    """A file may be named after its sample, and a plan quotes cells. The checksums stay, but for
    that of the labels, from which those of a few samples could be worked out.
    """
    views = {view["name"] for view in manifest["views"]}

    def nameless(run: Manifest | Cohort) -> dict[str, Any]:
        files = [
            file if file["name"].partition(".")[0] in views else {**file, "name": HIDDEN}
            for file in run["files"]
        ]
        return {"files": files, "plan": None}

    cohort = manifest["cohort"] and {**manifest["cohort"], **nameless(manifest["cohort"])}
    return with_methods(
        manifest, **nameless(manifest), cohort=cohort, edits=edits, labels_sha256=None
    )


def _clusters_to_leave_nameless(findings: Findings, ids: set[str], small: set[int]) -> set[int]:
    """A name may be or hold an ID, or belong to one or two samples alone."""
    are_ids = is_named_as_id(findings["known_labels_from"] or "")
    names = findings["cluster_names"] or []
    return {k for k, name in enumerate(names) if are_ids or _has_id(name, ids) or k in small}


def _has_id(name: str | None, ids: set[str]) -> bool:
    """An ID of letters alone, such as "B", cannot be told from a word of a longer name."""
    words = [word for word in _BETWEEN_WORDS.split(name or "") if not word.isalpha()]
    return name in ids or not ids.isdisjoint(words)


def _without_names(step: Step, hidden: set[str | None], ids: set[str]) -> Step:
    names = {
        cluster: HIDDEN if name and (name in hidden or _has_id(name, ids)) else name
        for cluster, name in step["names"].items()
    }
    return Edit.from_step({**step, "names": names}).step(step["origins"])


def _nameless_points(scatter: Scatter) -> dict[str, Any]:
    """From left to right, since the order of the input's rows would name each point."""
    stored: dict[str, Any] = dict(scatter)
    recorded = [key for key in _OF_EACH_POINT if stored[key] is not None]
    points = sorted(zip(*(stored[key] for key in recorded), strict=True))
    nameless = dict[str, Any](
        sample_ids=None, missing=None, annotations={}, unlabelled=[], dropped=[]
    )
    return nameless | {key: [point[j] for point in points] for j, key in enumerate(recorded)}


def _nameless_columns(heat_map: HeatMap, by_samples: set[str]) -> dict[str, Any]:
    """Shuffled anew by their own z-scores, since a seeded shuffle of the rows can be undone."""

    def place(i: int) -> tuple[int, list[bool], bytes]:
        scores = [[row[i] for row in view["values"]] for view in heat_map["views"]]
        lacking = [all(score is None for score in own) for own in scores]
        return heat_map["labels"][i], lacking, hashlib.sha256(json.dumps(scores).encode()).digest()

    order = sorted(range(len(heat_map["labels"])), key=place)
    views = [
        {
            **view,
            "features": [HIDDEN if view["name"] in by_samples else f for f in view["features"]],
            "values": [[row[i] for i in order] for row in view["values"]],
        }
        for view in heat_map["views"]
    ]
    labels = [heat_map["labels"][i] for i in order]
    return {**heat_map, "labels": labels, "views": views, "annotations": {}}


def _views_whose_features_are_samples(findings: Findings, ids: set[str]) -> set[str]:
    """Square tables, such as one of the similarities between the samples."""
    dataset = findings["dataset"]
    square = {
        view["name"]
        for view in dataset["views"]
        if view["n_features"] in (view["n_observed"], dataset["n_samples"])
    }
    return square & {marker["view"] for marker in findings["markers"] if marker["feature"] in ids}


def _harmless_names(shown: dict[str, Any], levels: dict[str, Levels]) -> set[str]:
    """Those that the report shows anyway."""
    views = [view["name"] for view in shown["dataset"]["views"]]
    names = {*views, *levels, *(marker["feature"] for marker in shown["markers"])}
    names.update(level for own in levels.values() for level in own.names.values())
    names.update(shown["cluster_names"] or [])
    for value in shown["options"].values():
        names.update(value if isinstance(value, list | dict) else [value])
    for columns in (shown["survival_hint"], shown["survival"] and shown["survival"]["columns"]):
        if columns:
            names.update(columns["times"], [columns["event"]], columns["covariates"])
    return {name for name in names if isinstance(name, str)}
