"""A manifest's paragraph of methods. It says only what the manifest shows to have been done."""

from collections.abc import Iterable, Mapping
from typing import Any, cast

from icer_core.options import EVERY_VIEW
from icer_core.reports.edits import Step
from icer_core.reports.manifest import Cohort, Manifest, ViewPreparation, ViewRecord

_DEFAULT_PRESET = (
    "Each view was reduced to its principal components and embedded by an autoencoder. Candidate "
    "clusterings were compared, and the chosen one was refined in further training."
)
_PAPER_PRESET = "Autoencoders were trained with the objective of the published method."
_REPRODUCTION = (
    "Each cluster's in-group proportion (Kapp and Tibshirani, 2007) was computed there. Where a "
    "cluster had enough samples, it was tested against its nearest cluster by permuting each "
    "feature, and its profile against randomly rotated centroids. It counted as reproduced if the "
    "larger p-value was at most 0.05 after Benjamini and Hochberg's correction."
)


def with_methods(manifest: Mapping[str, Any], **changes: Any) -> Manifest:
    """With these changes, and its paragraph written anew."""
    entries = {"format": "icer-manifest", "version": 1, "methods": "", **manifest, **changes}
    changed = cast(Manifest, {key: entries[key] for key in Manifest.__annotations__})
    return {**changed, "methods": write_methods(changed)}


def manifest_of_earlier(findings: Mapping[str, Any]) -> Manifest:
    """From what the findings of 0.1.0 and 0.2.0 recorded."""
    views, survival = findings["dataset"]["views"], findings["survival"]
    return with_methods(
        {
            "versions": {"icer": findings["version"]},
            "device": findings["device"],
            "options": findings["options"],
            "seed": findings["options"]["seed"],
            "n_samples": findings["dataset"]["n_samples"],
            "views": [{**view, "sha256": None} for view in views],
            "files": [],
            "plan": None,
            "batch_from": findings["corrected_for"],
            "covariates_from": [],
            "n_known": findings["n_known"],
            "preparation": [{"view": x["name"], "recipe": None, "used": None} for x in views],
            "n_clusters": findings["n_clusters"],
            "edits": findings["edits"],
            "cohort": None,
            "survival": tested_survival(survival),
            "labels_sha256": None,
        }
    )


def tested_survival(survival: Mapping[str, Any] | None) -> Any:
    """Its columns, if there was a log-rank test."""
    return survival["columns"] if survival and survival["p_value"] is not None else None


def write_methods(manifest: Manifest) -> str:
    sentences = [
        _on_data(manifest),
        *(_on_preparation(manifest, *own) for own in _by_view(manifest)),
        _on_corrections(manifest),
        *_on_training(manifest),
        _on_edits(manifest["edits"]),
        *(_on_cohort(manifest["cohort"]) if manifest["cohort"] else []),
        _on_survival(manifest),
    ]
    return " ".join(filter(None, sentences))


def _by_view(manifest: Manifest) -> Iterable[tuple[ViewRecord, ViewPreparation]]:
    return zip(manifest["views"], manifest["preparation"], strict=True)


def _on_data(manifest: Manifest) -> str:
    n, views = manifest["n_samples"], manifest["views"]
    samples = "The samples" if n is None else f"The {n:,} samples"
    return (
        f"{samples} were clustered with ICER {manifest['versions']['icer']}, given "
        f"{_counted(len(views), 'view')}: {_listed(_view(view) for view in views)}."
    )


def _view(view: ViewRecord) -> str:
    observed = "" if view["n_observed"] is None else f", {_counted(view['n_observed'], 'sample')}"
    return f"{view['name']} ({_counted(view['n_features'], 'feature')}{observed})"


def _on_preparation(manifest: Manifest, view: ViewRecord, preparation: ViewPreparation) -> str:
    name, options = view["name"], manifest["options"]
    weight = options["view_weights"].get(name)
    if weight == 0:
        return f"View {name} was left out by choice."
    if preparation["used"] is False:
        return f"View {name} was left out, since it could not be shown to agree with the others."
    sentences = []
    if recipe := preparation["recipe"]:
        kind, *steps = recipe["words"].split("; ")
        sentences.append(f"View {name} was taken as {kind}{_in_brackets(steps)}.")
    top = options.get("top_features") or {}
    if (n_kept := top.get(name, top.get(EVERY_VIEW))) and n_kept < view["n_features"]:
        sentences.append(f"Only the {n_kept:,} most variable features of {name} were kept.")
    if weight is not None:
        sentences.append(f"View {name} was given the weight {weight:g}.")
    return " ".join(sentences)


def _on_corrections(manifest: Manifest) -> str:
    named = [
        f"the {kind} in {', '.join(columns)}"
        for kind, columns in (
            ("batches", manifest["batch_from"]),
            ("covariates", manifest["covariates_from"]),
        )
        if columns
    ]
    return f"The fit corrected for {_listed(named)}." if named else ""


def _on_training(manifest: Manifest) -> list[str]:
    options, n, k = manifest["options"], manifest["n_samples"], manifest["n_clusters"]
    sentences = []
    if options["preset"] == "paper":
        sentences.append(_PAPER_PRESET)
    elif manifest["preparation"][0]["recipe"]:  # the earlier releases took other steps
        sentences.append(_DEFAULT_PRESET)
    if n and any((view["n_observed"] or n) < n for view in manifest["views"]):
        sentences.append("A sample that lacked a view was placed by those that it had.")
    if n_known := manifest["n_known"]:
        sentences.append(f"The known classes of {_counted(n_known, 'sample')} guided the fit.")
    if options["n_clusters"] != "auto":
        count = f"The number of clusters was set to {options['n_clusters']}"
    else:
        chosen = f", {k}," if k else ""
        count = (
            f"The number of clusters{chosen} was chosen from the data, among up to "
            f"{options['max_clusters']}"
        )
    sentences.append(f"{count}, and the seed was {manifest['seed']}.")
    if number := options.get("alternative"):
        sentences.append(f"The fit ended on its alternative clustering {number}.")
    return sentences


def _on_edits(edits: list[Step]) -> str:
    if not edits:
        return ""
    steps = "; then ".join(_listed(_changes(step)) for step in edits)
    numbers = " Each step has the numbers that the clusters had before it." if edits[1:] else ""
    return f"After the fit, {steps}.{numbers}"


def _changes(step: Step) -> list[str]:
    if step["resolution"]:
        return [f"the resolution of {step['resolution']} clusters was taken"]
    if step["alternative"]:
        return [f"alternative clustering {step['alternative']} was taken"]
    changes = [f"clusters {_listed(map(str, group))} were merged" for group in step["merge"]]
    for cluster, parts in step["split"].items():
        count = "a number of parts chosen from the data" if parts == "auto" else str(parts)
        changes.append(f"cluster {cluster} was split into {count}")
    changes += [f"cluster {cluster} was dropped" for cluster in step["drop"]]
    for cluster, name in step["names"].items():
        changes.append(f"cluster {cluster} " + (f"was named {name}" if name else "lost its name"))
    return changes


def _on_cohort(cohort: Cohort) -> list[str]:
    views = [
        _view({**view, "n_features": view["n_features"] - cohort["n_lacking"].get(view["name"], 0)})
        for view in cohort["views"]
        if view["n_observed"]
    ]
    sentences = [
        f"With ICER {cohort['versions']['icer']}, the model was then applied without further "
        f"training to a cohort of {_counted(cohort['n_samples'], 'sample')}, given "
        f"{_listed(views)}."
    ]
    if columns := cohort["batch_from"]:
        sentences.append(
            f"The cohort was corrected for its batches in {', '.join(columns)}, and the "
            "effect of any new batch was estimated from its own samples."
        )
    elif cohort["as_new_batch"]:
        sentences.append("The cohort was taken as one new batch, whose effect was removed.")
    if cohort["tested"]:
        sentences.append(_REPRODUCTION)
    return sentences


def _on_survival(manifest: Manifest) -> str:
    if not (columns := manifest["survival"]):
        return ""
    where = " in that cohort" if manifest["cohort"] else ""
    covariates = columns["covariates"]
    adjusted = f", the latter adjusted for {_listed(covariates)}" if covariates else ""
    return (
        f"The clusters' survival{where} was compared by Kaplan-Meier curves, the log-rank test and "
        f"Cox regression{adjusted}."
    )


def _in_brackets(steps: list[str]) -> str:
    return f" ({'; '.join(steps)})" if steps else ""


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _listed(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last
