"""One real ``icer serve`` with a finished job, for the tests that only ask it questions."""

from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import numpy as np
import pandas as pd

from harness.generated import three_blobs
from harness.workload import QUICK, succeeded
from tests.support.programs import serving

KEY, OTHERS_KEY = "anns-secret", "bobs-secret"
MAX_SAMPLES = 2000
# A spreadsheet would run the first of each, and a terminal or a page would obey the second.
FEATURES = ["=gene()", "<b>\x1b[2J", "g2", "g3"]
SAMPLE_IDS = ["=1+1", "<i>\x1b[2J", *(f"s{i}" for i in range(2, 60))]


@dataclass(frozen=True)
class Live:
    http: httpx.Client
    pid: int
    folder: Path
    address: str

    @property
    def url(self):
        return str(self.http.base_url)

    @property
    def job_id(self):
        return self.address.removeprefix("/jobs/")

    def post(self, route, tables, **arguments):
        return self.http.post(f"{self.address}/{route}", files=as_files(tables), **arguments)


def frames():
    """Two views of three clusters. The last three samples lack ``@protein``."""
    arrays = three_blobs()
    rna = pd.DataFrame(arrays["view_0"].round(3), SAMPLE_IDS, FEATURES)
    protein = pd.DataFrame(arrays["view_1"].round(3), SAMPLE_IDS, [*"abcdef"])[:-3]
    return {"rna": rna.rename_axis("sample_id"), "@protein": protein.rename_axis("sample_id")}


def annotations():
    """``site`` is the true class, and ``batch`` has nothing to do with it."""
    rows = np.arange(len(SAMPLE_IDS))
    columns = {"site": np.array([*"xyz"])[rows % 3], "batch": np.array([*"pq"])[rows // 30]}
    return pd.DataFrame(columns, SAMPLE_IDS).rename_axis("sample_id")


def as_files(tables, field="file"):
    return [(field, (f"{name}.csv", table.to_csv())) for name, table in tables.items()]


@contextmanager
def live_service(folder):
    settings = {
        "ICER_API_KEYS": f"ann:{KEY},bob:{OTHERS_KEY}",
        "ICER_DEVICE": "cpu",
        "ICER_HELPER_PROCESSES": "1",
        "ICER_MAX_SAMPLES": str(MAX_SAMPLES),
    }
    with serving(folder, **settings) as (http, process):
        http.headers["Authorization"] = f"Bearer {KEY}"
        files = as_files(frames()) + as_files({"clinic": annotations()}, "annotations")
        fields = QUICK | {"n_clusters": "auto", "max_clusters": 5}
        address = http.post("/jobs", files=files, data=fields).headers["Location"]
        succeeded(http, address)
        yield Live(http, process.pid, folder / "icer-data", address)
