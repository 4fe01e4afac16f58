"""What is asked of a service and of a folder of results, when recorded and again by the tests."""

import csv

import pytest

from tests.releases.inputs import ANNOTATIONS, STACKED, STUDY, as_upload
from tests.support.live import as_files, frames

_STORED = (
    *("/labels", "/contributions", "/findings", "/clusters", "/candidates", "/features"),
    *("/associations", "/embedding", "/projection"),
)
_TABLES = ("/labels", "/contributions", "/clusters", "/candidates", "/features", "/projection")
_NEW_SAMPLES = ("/predict", "/impute", "/embedding", "/projection", "/sample-contributions")
# Each is asked only of a job whose findings have it. To ask for an ablation would make one.
_OPTIONAL_TABLES = ("ablation", "alternatives", "survival")


def ask_service(http, inputs):
    """``stored`` is read back, and ``computed`` comes from the jobs' models."""
    stored, computed = {"/datasets": _get(http, "/datasets").json()}, {}
    for job in _get(http, "/jobs").json()["jobs"]:
        address = f"/jobs/{job['id']}"
        if job["name"] == "queued":
            stored[address] = {key: job[key] for key in ("name", "options", "dataset")}
            continue
        for route in (address, f"{address}/history"):
            stored[route] = _get(http, route).json()
        if job["status"] == "succeeded":
            stored |= _stored_results(http, address, job)
            computed |= _computed_results(http, address, job, inputs)
    return {"stored": stored, "computed": computed}


def _stored_results(http, address, job):
    findings = _get(http, f"{address}/findings").json()
    optional = [f"/{name}" for name in _OPTIONAL_TABLES if findings.get(name)]
    routes = [*_STORED, *optional]
    if job["version"] != "0.1.0":
        routes += ["/verdict", "/layout"]
    answers = {address + route: _get(http, address + route).json() for route in routes}
    for table in (f"{address}{route}?format=csv" for route in (*_TABLES, *optional)):
        answers[table] = as_columns(_get(http, table).text)
    return answers


def _computed_results(http, address, job, inputs):
    answers = {address: _get(http, f"{address}/sample-contributions").json()["shares"]}
    if job["name"] == "study":
        files = as_upload(inputs, STUDY) + as_upload(inputs, [ANNOTATIONS], "annotations")
    elif job["name"] == "stacked":
        files = as_upload(inputs, STACKED)
    else:
        files = as_files({"rna": frames()["rna"][:6]})
    routes = _NEW_SAMPLES if job["version"] == "0.1.0" else (*_NEW_SAMPLES, "/outliers")
    for route in routes:
        answer = http.post(address + route, files=files).raise_for_status()
        answers[address + route] = answer.json() | {"warnings": None}
    if job["name"] == "stacked":
        answer = http.post(f"{address}/predict", data={"dataset_id": job["dataset_id"]})
        answers[f"{address} on its data set"] = answer.raise_for_status().json()["labels"]
        answer = http.post(f"{address}/predict", files=files[1:])
        answers[f"{address} on one file"] = answer.raise_for_status().json()["labels"]
    return answers


def _get(http, address):
    return http.get(address).raise_for_status()


def as_columns(text):
    header, *rows = csv.reader(text.splitlines())
    return {name: [row[j] for row in rows] for j, name in enumerate(header)}


def folder_commands(folder, inputs):
    """By name, the arguments of each command that reads a folder of results. Each prints JSON."""
    files = [inputs / name for name in STACKED]
    questions = ("predict", "outliers", "embedding", "projection", "sample-contributions")
    commands = {name: [name, folder, *files] for name in questions}
    commands |= {"survival": ["survival", folder], "compare": ["compare", folder, folder]}
    return {name: [*map(str, arguments), "--json"] for name, arguments in commands.items()}


def assert_still_says(now, then, tolerance=0.0, place=""):
    """An answer may gain keys, and must keep the value under each that it had."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert key in now, f"{place} has lost {key}"
            assert_still_says(now[key], value, tolerance, f"{place}[{key}]")
    elif isinstance(then, list):
        assert len(now) == len(then), place
        for i, pair in enumerate(zip(now, then, strict=True)):
            assert_still_says(*pair, tolerance, f"{place}[{i}]")
    elif isinstance(then, float):
        assert now == pytest.approx(then, abs=tolerance, rel=tolerance), place
    else:
        assert now == then, place
