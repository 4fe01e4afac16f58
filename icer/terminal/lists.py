"""What the commands print about a service's jobs, data sets, groups and events."""

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from icer.terminal.printable import aligned, printable
from icer.terminal.progress import progress_text
from icer.terminal.summaries import score_lines, step_lines

Info = Mapping[str, Any]


def job_text(job: Info) -> str:
    progress = job["progress"]
    lines = [f"Job: {job['id']}", *([f"Name: {job['name']}"] if job["name"] else [])]
    if job.get("tags"):  # an older service has no tags, groups or parents
        lines.append(f"Tags: {_tags(job)}")
    lines.append(f"Status: {job['status']}")
    if group := job.get("group"):
        lines.append(f"Group: {group}")
    if parent := job.get("parent"):
        lines += [f"Parent: {parent}", *step_lines(job["edits"])]
    if job["status"] == "running":
        lines.append(f"Progress: {progress['fraction']:.0%}, {progress_text(progress)}")
    lines.append(f"Data: {job['dataset']['n_samples']:,} samples in {_views(job['dataset'])}")
    if job["dataset_id"]:
        lines.append(f"Data set: {job['dataset_id']}")
    lines += [f"Clusters: {_n_clusters(job)}", f"Submitted: {_created(job)}"]
    if job["status"] == "succeeded":
        lines += [f"I_psi: {progress['imbalance']:.3f}", *score_lines(job)]
    return "\n".join(printable(line).rstrip() for line in lines)


def jobs_text(jobs: Sequence[Info]) -> str:
    rows = (
        [
            job["id"],
            job["status"],
            f"{job['progress']['fraction']:.0%}",
            f"{job['dataset']['n_samples']:,}",
            str(_n_clusters(job)),
            _created(job),
        ]
        for job in jobs
    )
    return _named(jobs, ["id", "status", "done", "samples", "K", "submitted"], rows, "<<>>><")


def datasets_text(datasets: Sequence[Info]) -> str:
    rows = ([x["id"], f"{x['n_samples']:,}", str(len(x["views"])), _created(x)] for x in datasets)
    return _named(datasets, ["id", "samples", "views", "uploaded"], rows, "<>><")


def dataset_heading(dataset: Info) -> str:
    name = f"\nName: {printable(dataset['name'])}" if dataset["name"] else ""
    return f"Data set: {dataset['id']}{name}\nUploaded: {_created(dataset)}"


def groups_text(groups: Sequence[Info]) -> str:
    rows = (
        [
            group["id"],
            ", ".join(f"{n} {status}" for status, n in group["counts"].items() if n),
            ", ".join(group["grid"]),
            _created(group),
        ]
        for group in groups
    )
    return _named(groups, ["id", "jobs", "varies", "submitted"], rows, "<<<<")


def event_text(event: Info) -> str:
    if event["event"] == "progress":
        progress = event["progress"]
        time, state = datetime.now(), f"{progress['fraction']:.0%}"
        details = [progress_text(progress)]
    else:
        time, state = datetime.fromisoformat(event["time"]), event["status"]
        details = [event["kind"], event["name"], event["error"]]
    start = f"{time.astimezone():%Y-%m-%d %H:%M:%S}  {event['job_id']}  {state:<11}"
    return printable("  ".join([start, *filter(None, details)]))


def _named(
    items: Sequence[Info], headings: list[str], rows: Iterable[list[str]], sides: str
) -> str:
    """A table that ends with the items' names, and their tags if any has some."""
    table = [[*headings, "name", "tags" if any(item.get("tags") for item in items) else ""]]
    table += ([*row, x["name"] or "", _tags(x)] for row, x in zip(rows, items, strict=True))
    return "\n".join(line.rstrip() for line in aligned(table, f"{sides}<<"))


def _tags(item: Info) -> str:
    """One that could be taken for two, or that has a space at an end, stands in quotes."""
    return ", ".join(
        json.dumps(tag, ensure_ascii=False) if "," in tag or tag != tag.strip() else tag
        for tag in item.get("tags", ())
    )


def _views(dataset: Info) -> str:
    return ", ".join(view["name"] for view in dataset["views"])


def _n_clusters(job: Info) -> int | str:
    return job["n_clusters"] or job["options"]["n_clusters"]


def _created(item: Info) -> str:
    return f"{datetime.fromisoformat(item['created_at']).astimezone():%Y-%m-%d %H:%M}"
