import subprocess

import pytest
from kombu.exceptions import OperationalError
from redis import RedisError

from harness.servers import Redis, free_port, wait_for
from icer_app.broker import QUEUE, celery_app, check_broker, wake_workers
from icer_app.store import workers
from tests.support.jobs import queue_job
from tests.support.servers import on_sqlite, started


def test_tls_is_verified_unless_the_url_says_otherwise(tmp_path):
    key, certificate, port = tmp_path / "key", tmp_path / "certificate", free_port()
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=redis"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*make.split(), *names], check=True, capture_output=True)
    flags = {"port": port, "cert-file": certificate, "key-file": key, "auth-clients": "no"}
    with started(Redis, *(str(x) for k, value in flags.items() for x in (f"--tls-{k}", value))):

        def connect(query, host="127.0.0.1", scheme="rediss"):
            check_broker(celery_app(f"{scheme}://{host}:{port}/0?{query}"))

        connect(f"ssl_ca_certs={certificate}")
        connect(f"ssl_ca_certs={certificate}", scheme="redis")
        connect("ssl_cert_reqs=none")
        for refused in (("",), (f"ssl_ca_certs={certificate}", "localhost")):
            with pytest.raises((OperationalError, RedisError), match="CERTIFICATE_VERIFY_FAILED"):
                connect(*refused)


@pytest.mark.parametrize(("url", "number"), [("redis://", "/"), ("redis:///3", "3")])
def test_a_url_may_leave_out_the_host(url, number):
    with celery_app(url).connection_for_write() as unopened:
        assert (unopened.transport_cls, unopened.virtual_host) == ("redis", number)


def test_celerys_own_variables_do_not_redirect_the_messages(redis, monkeypatch):
    for name in ("CELERY_BROKER_URL", "CELERY_BROKER_WRITE_URL"):
        monkeypatch.setenv(name, redis.url.removesuffix("0") + "1")
    wake_workers(celery_app(redis.url), 1)
    assert redis.length(QUEUE) == 1


@on_sqlite
def test_a_queued_job_says_while_the_broker_is_down(serve, redis, database, blobs):
    workers.record_heartbeat(database, "worker", "cpu", 600)
    address = f"/jobs/{queue_job(database, blobs)()['id']}"
    with redis.stopped():
        http = serve(broker_url=redis.url, lease_seconds=1)
        [warning] = wait_for(lambda: http.get(address).json()["warnings"], "a reason")
    assert "broker is down" in warning
    wait_for(lambda: not http.get(address).json()["warnings"], "the broker's return")
