"""What is asked of a service, once when a release is recorded and again by the tests."""

import csv

import pytest

from tests.support.live import as_files, frames

_STORED = (
    *("", "/history", "/labels", "/contributions", "/findings", "/clusters", "/candidates"),
    *("/features", "/associations", "/embedding", "/projection"),
)
_TABLES = ("/labels", "/contributions", "/clusters", "/candidates", "/features", "/projection")
_NEW_SAMPLES = ("/predict", "/impute", "/embedding", "/projection", "/sample-contributions")


def ask_service(http):
    """``stored`` is read back, and ``computed`` comes from the jobs' models."""

    def get(address):
        return http.get(address).raise_for_status()

    stored, computed = {"/datasets": get("/datasets").json()}, {}
    for job in get("/jobs").json()["jobs"]:
        address = f"/jobs/{job['id']}"
        if job["name"] == "queued":
            stored[address] = {key: job[key] for key in ("name", "options", "dataset")}
            continue
        for route in _STORED if job["status"] == "succeeded" else _STORED[:2]:
            stored[address + route] = get(address + route).json()
        if job["status"] != "succeeded":
            continue
        for table in (f"{address}{route}?format=csv" for route in _TABLES):
            header, *rows = csv.reader(get(table).text.splitlines())
            stored[table] = {name: [row[j] for row in rows] for j, name in enumerate(header)}
        computed[address] = get(f"{address}/sample-contributions").json()["shares"]
        for route in _NEW_SAMPLES:
            answer = http.post(address + route, files=as_files({"rna": frames()["rna"][:6]}))
            computed[address + route] = answer.raise_for_status().json() | {"warnings": None}
    return {"stored": stored, "computed": computed}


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
