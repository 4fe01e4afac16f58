"""The files that a run of any release leaves in a folder, told from a user's by their content."""

import re
from collections.abc import Mapping
from pathlib import Path

MODEL_FILE, FINDINGS_FILE = "model.safetensors", "findings.json"
LABELS_FILE, REPORT_FILE = "labels.csv", "report.html"
EARLIER = "icer-earlier"  # the folder to which earlier results are moved
BESIDE = "icer-"  # goes before the name of an occasional file if the user has a file of that name

# What the first bytes of each file hold. The model and the findings are last, since they are what
# makes the others a run, so they are moved aside last.
_OF_EVERY_RUN = {
    LABELS_FILE: rb"^sample_id,label,confidence\b",
    "contributions.csv": rb"^view,shapley,share,",
    "markers.csv": rb"^cluster,view,feature,",
    REPORT_FILE: rb"<title>ICER report</title>",
    MODEL_FILE: rb'"format": ?"icer-model"',
    FINDINGS_FILE: rb'^\{\s*"format_version":\s*\d+,\s*"version":',
}
_OCCASIONAL = {
    "alternatives.csv": rb"^sample_id,alternative_",
    "resolutions.csv": rb"^sample_id,\d+(,\d+)*\r\n",
    "characteristics.csv": rb"^annotation,level,\"?cluster 0",
    "reproduction.csv": rb"^cluster,size,in_group_proportion,",
    "ablation.csv": rb"^view,changed,changed_",
    "survival.csv": rb"^cluster,n_samples,n_events,median,median_low,",
}
_MARKS = _OCCASIONAL | {BESIDE + name: mark for name, mark in _OCCASIONAL.items()} | _OF_EVERY_RUN
OF_EVERY_RUN = tuple(_OF_EVERY_RUN)
_START_BYTES = 2048  # the report's title, which lies furthest in, ends at about byte 450


def run_files(folder: Path) -> list[Path]:
    """Those of the run that lies in this folder, or none. ICER writes no links."""
    paths = {name: folder / name for name in _MARKS if not (folder / name).is_symlink()}
    return [folder / name for name in names_of_run(paths)]


def names_of_run(paths: Mapping[str, Path]) -> list[str]:
    """The same for files that lay in one folder, given where the bytes of each name are now."""
    names = [
        name for name, mark in _MARKS.items() if name in paths and starts_with(paths[name], mark)
    ]
    return names if MODEL_FILE in names or FINDINGS_FILE in names else []


def starts_with(path: Path, mark: bytes) -> bool:
    """Whether it is a file whose first bytes hold this pattern."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return re.search(mark, file.read(_START_BYTES)) is not None
    except PermissionError:
        return False
