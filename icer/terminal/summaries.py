"""What the commands print about a fit and about jobs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from icer.terminal.printable import aligned, printable
from icer.terminal.progress import progress_text
from icer_core.reports import Findings

_MARKERS_SHOWN, _ANNOTATIONS_SHOWN = 3, 5
_BULKY = ("format_version", "history", "markers", "scatter")

Info = Mapping[str, Any]


def summary_json(findings: Findings) -> dict[str, Any]:
    return {key: value for key, value in findings.items() if key not in _BULKY}


def summary_text(findings: Findings) -> str:
    chosen = ", chosen by auto" * bool(findings["candidates"])
    lines = [
        f"{findings['dataset']['n_samples']:,} samples in {findings['n_clusters']} clusters{chosen}"
    ]
    clusters = [
        [
            str(c["cluster"]),
            f"{c['size']:,}",
            f"{c['stability']:.2f}",
            f"{c['confidence']:.2f}",
            _strongest_markers(findings, c["cluster"]),
        ]
        for c in findings["clusters"]
    ]
    header = ["cluster", "size", "stability", "confidence", "strongest markers"]
    lines += ["", *aligned([header, *clusters], "<>>><")]
    views = [
        [
            v["name"],
            f"{v['observed_fraction']:.0%}",
            f"{v['share']:.3f}",
            "{:.3f} to {:.3f}".format(*v["interval"]),
        ]
        for v in findings["contributions"]
    ]
    lines += ["", *aligned([["view", "observed", "share", "interval"], *views])]
    if annotations := [
        [f"{a['annotation']:.40}", f"{a['strength']:.2f}", f"{a['p_value']:.2g}"]
        for a in findings["associations"][:_ANNOTATIONS_SHOWN]
    ]:
        lines += ["", *aligned([["annotation", "strength", "p"], *annotations])]
    lines += ["", f"I_psi: {findings['imbalance']:.3f}", *_scores(findings["scores"])]
    return _joined(lines)


def job_text(job: Info) -> str:
    views = ", ".join(view["name"] for view in job["dataset"]["views"])
    lines = [f"Job: {job['id']}", *([f"Name: {job['name']}"] if job["name"] else [])]
    lines.append(f"Status: {job['status']}")
    if job["status"] == "running":
        lines.append(
            f"Progress: {job['progress']['fraction']:.0%}, {progress_text(job['progress'])}"
        )
    lines.append(f"Data: {job['dataset']['n_samples']:,} samples in {views}")
    lines += [f"Clusters: {_clusters(job)}", f"Submitted: {_local(job['created_at'])}"]
    if job["status"] == "succeeded":
        lines += [f"I_psi: {job['progress']['imbalance']:.3f}", *_scores(job["scores"])]
    return _joined(lines)


def jobs_text(jobs: Sequence[Info]) -> str:
    rows = [
        [
            job["id"],
            job["status"],
            f"{job['progress']['fraction']:.0%}",
            f"{job['dataset']['n_samples']:,}",
            _clusters(job),
            _local(job["created_at"]),
            job["name"] or "",
        ]
        for job in jobs
    ]
    header = ["id", "status", "done", "samples", "K", "submitted", "name"]
    return _joined(aligned([header, *rows], "<<>>><<"))


def _strongest_markers(findings: Findings, cluster: int) -> str:
    own = [marker for marker in findings["markers"] if marker["cluster"] == cluster]
    strongest = sorted(own, key=lambda marker: -abs(marker["effect"]))[:_MARKERS_SHOWN]
    return ", ".join(f"{m['view']:.20}/{m['feature']:.30} {m['effect']:+.1f}" for m in strongest)


def _scores(scores: Mapping[str, Any] | None) -> Iterator[str]:
    if scores:
        figures = ", ".join(f"{name.upper()} {value:.3f}" for name, value in scores.items())
        yield f"Against the true labels: {figures}"


def _clusters(job: Info) -> str:
    return str(job["n_clusters"] or job["options"]["n_clusters"])


def _local(moment: str) -> str:
    return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M}"


def _joined(lines: Iterable[str]) -> str:
    return "\n".join(printable(line).rstrip() for line in lines)
