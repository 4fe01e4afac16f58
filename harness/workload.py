"""Jobs, for tests and measurements that are about the service and not the fit."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import httpx
import numpy as np

from harness.cases import load_case
from harness.generated import three_blobs
from harness.servers import wait_for

QUICK = {"n_clusters": 3, "pretrain_epochs": 2, "epochs": 10, "steps_per_epoch": 2}


def npz(arrays: Mapping[str, Any]) -> bytes:
    file = io.BytesIO()
    np.savez_compressed(file, **arrays)
    return file.getvalue()


def handwritten(folder: Path) -> tuple[bytes, np.ndarray]:
    """The panel's Handwritten at a missing rate of 0.3 as an npz, and apart from it the labels."""
    views, mask, labels = load_case(folder, "handwritten", 0.3, draw=0)
    return npz({f"view_{v}": view for v, view in enumerate(views)} | {"mask": mask}), labels


def post_job(
    http: httpx.Client,
    content: bytes | None = None,
    fields: Mapping[str, Any] = QUICK,
    headers: Mapping[str, str] | None = None,
) -> httpx.Response:
    content = npz(three_blobs()) if content is None else content
    return http.post("/jobs", files={"file": ("data.npz", content)}, data=fields, headers=headers)


def submit(
    http: httpx.Client, content: bytes | None = None, fields: Mapping[str, Any] = QUICK
) -> str:
    """The address of a new job."""
    answer = post_job(http, content, fields)
    assert answer.status_code == 202, answer.text
    return answer.headers["Location"]


def ended(http: httpx.Client, address: str) -> dict[str, Any]:
    """Wait for the job to end, and return it."""

    def poll() -> dict[str, Any] | None:
        job = http.get(address, headers={"Prefer": "wait=30"}).raise_for_status().json()
        return job if job["finished_at"] else None

    return wait_for(poll, f"{address} to end")


def succeeded(http: httpx.Client, address: str) -> dict[str, Any]:
    job = ended(http, address)
    assert job["status"] == "succeeded", job["error"]
    return job


def outcome(http: httpx.Client, address: str) -> dict[str, Any]:
    """All that a job found, once it has succeeded."""
    succeeded(http, address)
    parts = ("labels", "contributions", "history")
    return {part: http.get(f"{address}/{part}").raise_for_status().json() for part in parts}
