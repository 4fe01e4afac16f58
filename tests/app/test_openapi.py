"""schemathesis sends what the OpenAPI description allows, and what it does not."""

import json

import pytest

from harness.servers import DEADLINE_SECONDS
from icer_app.store import attempts
from icer_app.store.attempts import PendingUpdate
from tests.support.jobs import claim, point, queue_job, result
from tests.support.programs import run

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
]
# With no worker, the analyses stay queued, which is a 503.
UNDER_WAY = """
[[operations]]
include-path-regex = '/(differential|signature)$'
checks.not_a_server_error.expected-statuses = ['2xx', '4xx', 503]
headers = {Prefer = 'wait=0'}
"""
# The stream of all jobs has no end. One route at PATH.{format} stands for the others.
LEFT_OUT = r"""
[[operations]]
include-path-regex = '^/events$|(?<!/labels)\.\{format\}$'
enabled = false
"""
# schemathesis can crash as it mutates a form with files. Its coverage phase sends bad forms too.
FORMS = """
[[operations]]
include-name-regex = '^POST /(jobs|datasets|jobs/[^/]+/(?!edits|cancel).+)$'
phases.fuzzing.generation.mode = 'positive'
"""


@pytest.mark.parametrize("backend", ["postgres"])  # the stricter of the two
def test_no_request_gets_a_500_or_an_answer_that_is_not_described(serve, database, blobs, tmp_path):
    """Most requests name a real job, group and data set, so that they get past the 404."""
    http, job = serve(api_keys={"secret": "ann"}), queue_job(database, blobs, "ann")
    attempts.succeed(database, claim(database), PendingUpdate(points=[point(1)]), result())
    ids = {
        f"path.{key}": str(job()[column])
        for key, column in (("job_id", "id"), ("dataset_id", "dataset_id"))
    }
    grid = {"dataset_id": ids["path.dataset_id"], "grid": {"n_clusters": [2, 3]}}
    group = http.post("/groups", json=grid, headers={"Authorization": "Bearer secret"})
    ids["path.group_id"] = group.json()["id"]
    lines = (f"{json.dumps(name)} = {json.dumps(value)}" for name, value in ids.items())
    (tmp_path / "schemathesis.toml").write_text(
        UNDER_WAY
        + LEFT_OUT
        + FORMS
        + "[[operations]]\ninclude-method = 'GET'\n[operations.parameters]\n"
        + "\n".join(lines)
    )
    flags = {
        "checks": ",".join(CHECKS),
        "header": "Authorization: Bearer secret",
        "request-timeout": DEADLINE_SECONDS,  # one request waits for a helper to load torch
        "seed": 0,
        "max-examples": 20,
        "phases": "coverage,fuzzing",
        "generation-database": "none",
        "suppress-health-check": "all",
    }
    http.get("/openapi.json")  # the first takes longer than schemathesis waits on a busy machine
    command = ["schemathesis", "run", f"{http.base_url}/openapi.json"]
    outcome = run([*command, *(f"--{k}={v}" for k, v in flags.items())], tmp_path, NO_PROXY="*")
    assert outcome.returncode == 0, outcome.stdout + outcome.stderr
