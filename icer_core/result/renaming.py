"""An edit of names alone, made on stored findings. It needs neither samples nor torch."""

from icer_core.evidence.verdict import about_stability, write_verdict
from icer_core.export.methods import with_methods
from icer_core.reports.edits import Edit
from icer_core.reports.findings import Findings


def rename_findings(findings: Findings, edit: Edit) -> Findings:
    """With the verdict and the warnings written anew, since they quote the names."""
    k, before = findings["n_clusters"], findings["cluster_names"]
    origins = edit.origins(k, {})
    given = edit.names_after(before or [None] * k, origins)
    names = [None if name is None else str(name) for name in given] if any(given) else None
    old, new = (about_stability(findings["clusters"], own) for own in (before, names))
    reworded = dict(zip(old, new, strict=True))
    edits = [*findings["edits"], edit.step(origins)]
    renamed: Findings = {
        **findings,
        "cluster_names": names,
        "edits": edits,
        "manifest": with_methods(findings["manifest"], edits=edits),
        "warnings": [reworded.get(warning, warning) for warning in findings["warnings"]],
    }
    return {**renamed, "verdict": findings["verdict"] and write_verdict(renamed)}
