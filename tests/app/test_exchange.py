"""Request IDs, HEAD, a proxy's prefix, HTTP metrics, and clients that stall."""

import socket
import threading

import pytest

from harness.servers import DEADLINE_SECONDS, wait_for
from harness.workload import post_job
from tests.support.jobs import queue_job
from tests.support.problems import assert_problem
from tests.support.servers import on_sqlite

UPLOAD = (
    b"POST /jobs HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100000\r\n"
    b"Content-Type: multipart/form-data; boundary=x\r\n\r\n--x\r\n"
    b'Content-Disposition: form-data; name="file"; filename="a.npz"\r\n\r\n'
)


def test_a_request_keeps_its_own_id_if_that_is_plain_text(http):
    for given, is_kept in (("trace-7", True), ("<b> 7", False)):
        answer = http.get("/jobs/7", headers={"X-Request-ID": given})
        assert_problem(answer, 404)
        assert (answer.json()["request_id"] == given) == is_kept


def test_metrics_count_requests_by_route_and_never_by_the_clients_text(http):
    for path in ("/datasets/1", "/datasets/2", "/secret-name"):
        http.get(path)
    text = http.get("/metrics").text
    assert 'requests_total{method="GET",route="/datasets/{dataset_id}",status="404"} 2.0' in text
    assert "secret-name" not in text


def test_head_gives_the_headers_of_get_even_for_an_endless_stream(http):
    address = post_job(http).headers["Location"]
    for path in ("/", "/healthz", address):
        head, whole = http.head(path), http.get(path)
        assert (head.status_code, head.content) == (200, b"")
        assert head.headers["Content-Length"] == whole.headers["Content-Length"]
    assert http.head(f"{address}/events").headers["Content-Type"].startswith("text/event-stream")
    assert http.head("/jobs/7").status_code == 404


def test_addresses_carry_the_prefix_that_a_proxy_announces(http):
    headers = {"X-Forwarded-Prefix": "/tools/icer"}
    assert post_job(http, headers=headers).headers["Location"].startswith("/tools/icer/jobs/")
    docs = http.get("/docs", headers=headers).text
    assert "/tools/icer/openapi.json" in docs
    assert "/tools/icer/docs/files/" in docs
    assert http.get("/openapi.json", headers=headers).json()["servers"] == [{"url": "/tools/icer"}]
    assert "servers" not in http.get("/openapi.json").json()
    odd = {"X-Forwarded-Prefix": "//elsewhere.example"}
    assert post_job(http, headers=odd).headers["Location"].startswith("/jobs/")


@on_sqlite
def test_a_configured_prefix_may_be_kept_or_taken_off_by_the_proxy(serve, database, blobs):
    http = serve(root_path="/icer", api_keys={"secret": "ann"})
    address = f"/jobs/{queue_job(database, blobs, 'ann')()['id']}"
    for prefix in ("", "/icer"):
        for path in ("/", "/static/page/main.js", "/docs/files/swagger-ui.css", "/healthz"):
            assert http.get(prefix + path).status_code == 200
        assert http.get(prefix + address).status_code == 401
        assert http.get(prefix + address, headers={"Authorization": "Bearer secret"}).is_success


@on_sqlite
def test_a_client_that_stalls_or_trickles_is_dropped(serve):
    url, done = serve(client_seconds=1).base_url, threading.Event()
    starts = b"", b"GET /jobs HTT", b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\nGET", UPLOAD
    clients = [socket.create_connection((url.host, url.port), DEADLINE_SECONDS) for _ in range(5)]
    for client, start in zip(clients, (*starts, UPLOAD), strict=True):
        client.sendall(start)

    def trickle():
        with pytest.raises(OSError):  # noqa: PT011, PT012 (reset or broken, by chance)
            while not done.wait(0.1):
                clients[-1].sendall(b"x")

    thread = threading.Thread(target=trickle)
    thread.start()
    answers = [client.makefile("rb").read() for client in clients[:-1]]
    thread.join()
    for client in clients:
        client.close()
    assert [answer[9:12] for answer in answers] == [b"", b"", b"200", b"408"]
    assert b"ICER_CLIENT_SECONDS" in answers[3]


@on_sqlite
def test_a_client_that_stops_reading_is_dropped(serve):
    url = serve(client_seconds=0.2).base_url
    megabyte = b"GET /docs/files/swagger-ui-bundle.js HTTP/1.1\r\nHost: localhost\r\n\r\n"

    def is_dropped():
        try:
            client.sendall(megabyte)
        except ConnectionError:
            return True
        return False

    with socket.create_connection((url.host, url.port), DEADLINE_SECONDS) as client:
        client.sendall(megabyte * 100)
        assert wait_for(is_dropped, "the gateway to hang up")
