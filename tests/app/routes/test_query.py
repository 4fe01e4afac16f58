import re
import socket
from uuid import uuid4

import pytest

from tests.support.live import KEY
from tests.support.problems import assert_problem


def test_every_route_but_the_probes_refuses_an_unknown_parameter(live):
    for path, operations in live.http.get("/openapi.json").json()["paths"].items():
        address = re.sub("{[^}]*}", str(uuid4()), path)
        for method in operations:
            answer = live.http.request(method, address, params={"zzz": ""})
            if path in ("/healthz", "/readyz"):
                assert answer.status_code == 200
            else:
                assert_problem(answer, 422, "Unknown query parameter 'zzz'")


@pytest.mark.parametrize(
    ("request_line", "advice"),
    [
        ("GET /jobs?staus=failed", "'staus': did you mean 'status'?"),
        ("GET /jobs?LIMIT=1", "did you mean 'limit'?"),
        ("GET /datasets?zzz=1", "This route takes limit, cursor."),
        ("GET /usage?format=csv", "This route takes none."),
        ("GET /jobs/x/survival?covariates=age", "did you mean 'covariate'?"),
        ("GET /jobs/x/labels.csv?format=npz", "send it in the path, as 'format'."),
        ("POST /jobs?seed=5", "'seed': send it in the body, as 'seed'."),
        ("POST /jobs?nclusters=5", "send it in the body, as 'n_clusters'."),
        ("POST /jobs?zzz=5", "Options go in the body."),
        ("POST /jobs?idempotency_key=a", "send it in the header, as 'idempotency-key'."),
        ("PATCH /datasets/x?name=a", "send it in the body, as 'name'."),
        ("GET /jobs?kind=fit&kind=fat", "kind is 'fat'."),
        ("GET /jobs?status=failed&status=queued", "came as 'failed' and as 'queued'"),
        ("DELETE /datasets/x?only_draft=true&only_draft=false", "'only_draft' takes one value"),
    ],
)
def test_the_refusal_says_what_to_send(live, request_line, advice):
    assert_problem(live.http.request(*request_line.split()), 422, advice)


@pytest.mark.parametrize(
    "address",
    [
        "/jobs?kind=fit&kind=edit",
        "/jobs?limit=5&limit=5",
        "/jobs?limit=5&",
        "/?utm_source=mail",
        "/static/index.html?v=2",
        "/docs?a=1",
        "/openapi.json?a=1",
    ],
)
def test_what_cannot_be_misread_passes(live, address):
    assert live.http.get(address).status_code == 200


def test_the_key_is_checked_first_and_the_upload_is_not_waited_for(live):
    assert_problem(live.http.post("/jobs?seed=5", headers={"Authorization": ""}), 401)
    with socket.create_connection(("127.0.0.1", live.http.base_url.port)) as connection:
        connection.sendall(
            b"POST /jobs?seed=5 HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %b\r\n"
            b"Content-Type: multipart/form-data; boundary=x\r\nContent-Length: 1000000\r\n"
            b"Expect: 100-continue\r\n\r\n" % KEY.encode()
        )
        assert connection.recv(100).startswith(b"HTTP/1.1 422")
