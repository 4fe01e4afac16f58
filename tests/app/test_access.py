import socket

import pytest

from harness.workload import QUICK, post_job
from icer_app.store import attempts
from icer_app.store.attempts import PendingUpdate
from tests.support.jobs import claim, queue_job, result
from tests.support.problems import assert_problem

pytestmark = pytest.mark.parametrize("backend", ["sqlite"])

KEYS = {"ann-1": "ann", "ann-2": "ann", "bob-1": "bob"}


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


def operations(http):
    paths = http.get("/openapi.json").json()["paths"]
    return [(method, path, spec) for path in paths for method, spec in paths[path].items()]


def test_every_route_but_the_probes_and_the_reference_needs_a_key(serve):
    http = serve(api_keys=KEYS)
    for method, path, spec in operations(http):
        if path in ("/healthz", "/readyz"):
            assert http.request(method, path).status_code == 200
            continue
        assert spec["security"]
        for headers in ({}, bearer("ann"), bearer("ann:ann-1"), {"Authorization": "Basic ann-1"}):
            answer = http.request(method, path, headers=headers)
            assert_problem(answer, 401, "key")
            assert answer.headers["WWW-Authenticate"] == "Bearer"
    assert http.get("/docs").status_code == 200
    assert http.get("/docs/files/swagger-ui.css").status_code == 200


def test_no_key_is_refused_before_the_body_is_sent(serve):
    url = serve(api_keys=KEYS).base_url
    with socket.create_connection((url.host, url.port), timeout=60) as connection:
        connection.sendall(
            b"POST /jobs HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000000000\r\n"
            b"Content-Type: multipart/form-data; boundary=x\r\nExpect: 100-continue\r\n\r\n"
        )
        assert connection.recv(12) == b"HTTP/1.1 401"


def test_a_job_cannot_be_compared_with_another_owners(serve, database, blobs):
    http, jobs = serve(api_keys=KEYS), {}
    for owner in ("ann", "bob"):
        jobs[owner] = queue_job(database, blobs, owner)()["id"]
        attempts.succeed(database, claim(database), PendingUpdate(), result())
    address, bobs = f"/jobs/{jobs['bob']}/compare", bearer("bob-1")
    assert http.get(f"{address}/{jobs['bob']}", headers=bobs).json()["agreement"] == 1
    assert_problem(http.get(f"{address}/{jobs['ann']}", headers=bobs), 404, "There is no")


def test_another_owners_job_group_or_data_set_is_a_404_on_every_route(serve, database, blobs):
    http, job = serve(api_keys=KEYS), queue_job(database, blobs, "ann")
    attempts.succeed(database, claim(database), PendingUpdate(), result())
    ids = {"job_id": str(job()["id"]), "dataset_id": str(job()["dataset_id"])}
    grid = {"dataset_id": ids["dataset_id"], "n_clusters": 3, "grid": {"seed": [0, 1]}}
    group = http.post("/groups", json=grid, headers=bearer("ann-1")).json()
    ids |= {"other_id": ids["job_id"], "group_id": group["id"], "name": "map", "format": "csv"}
    owned = [(method, path.format(**ids)) for method, path, _ in operations(http) if "{" in path]
    assert len(owned) >= 9
    for method, path in owned:
        body = {"name": "mine"} if method == "patch" else None
        if path.endswith("/edits"):  # whose body is read first, since a retry may have no parent
            body = {"names": {"0": "mine"}}
        answer = http.request(method, path, json=body, headers=bearer("bob-1"))
        assert_problem(answer, 404, "There is no")
    fields = {**QUICK, "dataset_id": ids["dataset_id"]}
    assert_problem(http.post("/jobs", data=fields, headers=bearer("bob-1")), 404, "no data set")
    assert_problem(http.post("/groups", json=grid, headers=bearer("bob-1")), 404, "no data set")
    assert http.get("/jobs", headers=bearer("bob-1")).json()["jobs"] == []
    for method, path in owned:
        answer_name = path.removesuffix(".csv").rsplit("/", 1)[-1]
        waits_for_a_worker = answer_name in ("ablation", "differential", "signature")
        if method == "get" and not waits_for_a_worker:
            query = {"name": "0"} if path.endswith("/feature-on-map") else None
            # No worker has stored files here.
            answer = http.get(path, params=query, headers=bearer("ann-2"))
            assert answer.status_code == 200 or "is not in the storage" in answer.text


def test_the_queues_limit_and_idempotency_keys_are_each_owners_own(serve):
    http, key = serve(api_keys=KEYS, max_queued_jobs=1), {"Idempotency-Key": "first"}
    anns, retry, bobs = (post_job(http, headers=bearer(secret) | key).json() for secret in KEYS)
    assert anns["id"] == retry["id"] != bobs["id"]
    refused = post_job(http, headers=bearer("ann-1"))
    assert_problem(refused, 429, "limit is 1", "ICER_MAX_QUEUED_JOBS")
    assert refused.headers["Retry-After"]


def test_with_no_keys_a_foreign_host_or_origin_is_refused(serve):
    http = serve(keyless_hosts=["icer.lan"])
    for host in ("localhost", "LOCALHOST:80", "127.0.0.1:1", "[::1]:8000", "icer.lan:8000"):
        own_page = {"Host": host, "Origin": f"http://{host}"}
        assert http.get("/jobs", headers=own_page).status_code == 200
    for host in ("other.example", "localhost.other.example", "127.0.0.1.other.example:80", ""):
        assert_problem(http.get("/jobs", headers={"Host": host}), 403, "ICER_KEYLESS_HOSTS")
    for origin in ("https://other.example", "null", "http://127.0.0.1:1"):
        assert_problem(post_job(http, headers={"Origin": origin}), 403, "Origin")
    assert http.get("/jobs").json()["jobs"] == []


def test_with_no_keys_a_proxy_brings_other_machines_only_if_a_name_is_allowed(serve):
    local, named = serve(), serve(keyless_hosts=["icer.lan"])
    for header in ("X-Forwarded-For", "X-Real-IP"):
        for clients in ("127.0.0.1", "::1, ::ffff:127.0.0.1"):
            assert local.get("/jobs", headers={header: clients}).status_code == 200
        remote = {header: "127.0.0.1, 192.0.2.7"}
        assert_problem(local.get("/jobs", headers=remote), 403, "192.0.2.7", "ICER_KEYLESS_HOSTS")
        assert named.get("/jobs", headers=remote).status_code == 200


def test_with_keys_any_host_is_served(serve):
    headers = bearer("ann-1") | {"Host": "icer.example"}
    assert serve(api_keys=KEYS).get("/jobs", headers=headers).status_code == 200
