"""Findings of any release, brought to today's format as they are loaded.

An upgrade only adds keys. Every stored value stays, ``format_version`` too, and what a release did
not record is None. A key that is new in the findings gets a line here, so no reader has a default.
"""

from typing import Any, cast

from icer_core.errors import InputError
from icer_core.export.methods import manifest_of_earlier
from icer_core.reports.findings import FINDINGS_VERSION, Findings, Outdated

OUTDATED_IN_FORMAT_1: tuple[Outdated, ...] = (
    "verdict",
    "alternatives",
    "ablation",
    "outliers",
    "heat_map",
    "map",
    "intervals",
)
_FEWEST_FOLLOWED = 10  # format 2 tested the survival of a cluster of any size
_FIRST_ROUNDED_CODE = 10_000  # format 2 kept four digits of a whole number


def upgrade_findings(stored: dict[str, Any]) -> Findings:
    """With every key of ``Findings``. Raises ``InputError`` for the format of a later release."""
    if stored["format_version"] > FINDINGS_VERSION:
        raise InputError(
            f"A later release of ICER wrote these findings, in format {stored['format_version']}, "
            f"and this one reads up to format {FINDINGS_VERSION}. Upgrade ICER."
        )
    findings = _with_defaults(
        stored,
        verdict=None,
        structure=None,
        noise_check=None,
        confounded_batches=[],
        count_choice=None,
        alternatives=None,
        ablation=[],
        cluster_names=None,
        batch_from=None,
        covariates_from=None,
        corrected_for=[stored["batch_from"]] if stored.get("batch_from") else [],
        known_labels_from=None,
        n_known=0,
        heat_map=None,
        survival=None,
        survival_hint=None,
        name=None,
        resolution_tree=[],
        consensus=None,
        edits=[],
        parent=None,
        n_dropped=0,
        reproduction=[],
    )
    findings["options"] = _with_defaults(stored["options"], view_weights={})
    findings["confounded_batches"] = _each_with(
        findings["confounded_batches"], column=findings["batch_from"], covariate=False
    )
    findings["candidates"] = _each_with(stored["candidates"], found_again=None, agreement=None)
    findings["contributions"] = _each_with(stored["contributions"], recipe=None)
    findings["markers"] = _each_with(stored["markers"], n_values=None, others_n_values=None)
    findings["associations"] = _each_with(
        stored["associations"], concentrated=[], test=None, n_missing=None, quartiles=None
    )
    if hint := findings["survival_hint"]:
        findings["survival_hint"] = _with_times(hint)
    if survival := findings["survival"]:
        findings["survival"] = _with_defaults(survival, proportionality=[])
        findings["survival"]["columns"] = _with_times(survival["columns"])
        findings["survival"]["curves"] = _each_with(survival["curves"], too_few=False)
        for key in ("hazard_ratios", "covariate_ratios"):
            ratios = _each_with(survival[key], too_few=False, proportional_p_value=None)
            findings["survival"][key] = ratios
    if heat_map := findings["heat_map"]:
        findings["heat_map"] = heat_map | {"views": _each_with(heat_map["views"], dots=None)}
    findings["scatter"] = _with_defaults(
        stored["scatter"], missing=None, annotations={}, unlabelled=[], dropped=[]
    )
    if "manifest" not in findings:
        findings["manifest"] = manifest_of_earlier(findings)
    return cast(Findings, _with_defaults(findings, needs_new_fit=_outdated(findings)))


def _with_defaults(record: dict[str, Any], **defaults: Any) -> dict[str, Any]:
    return record | {key: value for key, value in defaults.items() if key not in record}


def _with_times(columns: dict[str, Any]) -> dict[str, Any]:
    return _with_defaults(columns, times=[columns["time"]])


def _each_with(records: list[dict[str, Any]], **defaults: Any) -> list[dict[str, Any]]:
    return [_with_defaults(record, **defaults) for record in records]


def _outdated(findings: dict[str, Any]) -> list[Outdated]:
    if findings["format_version"] == 1:
        return list(OUTDATED_IN_FORMAT_1)
    outdated: list[Outdated] = []
    if findings["format_version"] == 2:
        values = [x for column in findings["scatter"]["annotations"].values() for x in column]
        if any(isinstance(x, float) and abs(x) >= _FIRST_ROUNDED_CODE for x in values):
            outdated.append("codes")
        if findings["n_known"]:  # its refits were scored on labels that they had been told
            outdated.append("stability")
        if findings["survival"] and _is_doubtful(findings["survival"]):
            outdated.append("survival")
        if findings["batch_from"] and not findings["options"]["batch_from"]:  # stacked files
            outdated.append("batch")
    return outdated


def _is_doubtful(survival: dict[str, Any]) -> bool:
    """Tiny clusters took part, or nobody is censored, as when only the dead have a time."""
    tiny = any(curve["n_samples"] < _FEWEST_FOLLOWED for curve in survival["curves"])
    return tiny or survival["n_events"] == survival["n_samples"]
