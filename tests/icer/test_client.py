import socket
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from harness.generated import three_blobs
from harness.servers import free_port
from harness.workload import QUICK
from icer import Client, IcerWarning, InputError, JobError, ServiceError
from icer_core import ICER
from tests.support.jobs import ENDLESS
from tests.support.live import KEY, SAMPLE_IDS, annotations, frames


@contextmanager
def unreliable_proxy(live, faults):
    """Passes each request on. Then a fault loses the answer, or puts its status in its place."""

    class Proxy(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            answer = live.http.post(self.path, content=body, headers=dict(self.headers))
            if (fault := faults.pop(0) if faults else None) == "lost":
                self.connection.shutdown(socket.SHUT_RDWR)
                return
            self.send_response(fault or answer.status_code)
            self.send_header("Retry-After", "1")
            self.end_headers()
            self.wfile.write(b"<html>" if fault else answer.content)

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_data_frames_give_what_the_estimator_gives_whatever_their_names(client, capsys):
    rna, protein = frames().values()
    views = {"labels": rna.rename(columns={"g3": "class"}), "a/b": protein[::-1]}
    job = client.submit(views, annotations=annotations(), labels=annotations().site, **QUICK)
    with pytest.warns(IcerWarning, match="annotation 'site'"):
        assert job.wait() is job
    assert f"I_psi {job.imbalance:.3f}" in capsys.readouterr().err
    assert (job.status, job.n_clusters, job.info["scores"]["acc"]) == ("succeeded", 3, 1)

    model = ICER(**QUICK, device="cpu").fit(views)
    for served, local in (
        (job.labels(), model.predict_frame(views)),
        (job.predict({"a/b": protein}), model.predict_frame({"a/b": protein})),
        (job.projection(), model.project(views)),
        (job.sample_contributions(views), model.sample_contributions(views)),
        (job.impute(views)["a/b"], model.impute(views)["a/b"]),
        (job.markers(), model.markers(views, top=20)),
    ):
        pd.testing.assert_frame_equal(served, local, check_dtype=False, atol=1e-3)
    np.testing.assert_allclose(job.embedding(), model.transform(views), atol=1e-3)
    assert job.contributions().share.tolist() == pytest.approx(model.contributions_, abs=1e-3)
    assert job.history().iloc[-1].tolist() == [job.imbalance, *job.contributions().share]
    assert job.clusters()["size"].sum() == len(SAMPLE_IDS)
    assert job.associations().annotation.tolist() == ["site", "batch"]
    assert job.candidates().empty


def test_a_list_of_arrays_goes_by_position(live, client):
    arrays, job = three_blobs(), client.job(live.job_id)
    views = [sparse.csr_array(arrays["view_0"]), arrays["view_1"]]
    predicted = job.predict(views, mask=arrays["mask"])
    assert predicted.label.tolist() == job.labels().label.tolist()
    with pytest.raises(InputError, match="'rna', '@protein'"):
        job.predict(views[:1])
    with pytest.raises(InputError, match="which view"):
        job.predict(views[1])


def test_each_view_may_hold_other_new_samples(live, client, tmp_path):
    job = client.job(live.job_id)
    new = {name: view.iloc[[i]] for i, (name, view) in enumerate(frames().items())}
    for name, row in new.items():
        row.to_csv(tmp_path / f"{name}.csv")
    for data in (new, sorted(tmp_path.iterdir())):
        with pytest.warns(IcerWarning, match="are in another view"):
            assert len(job.predict(data)) == 2


def test_a_refusal_carries_the_services_explanation(live, client, tmp_path):
    with pytest.raises(ServiceError, match="did you mean 'epochs'") as refusal:
        client.submit(frames(), 3, epoch=10)
    assert (refusal.value.status, refusal.value.suggestions) == (422, [])
    (table := tmp_path / "a.csv").write_text("id,x,y\na,1,2\nb,3,4\n")
    with pytest.raises(ServiceError, match="not in the files") as refusal:
        client.submit(table, 2, ignore="z")
    assert refusal.value.suggestions == [{"option": "ignore"}]
    with Client(live.url, "wrong") as stranger, pytest.raises(ServiceError, match="ICER_API_KEY"):
        stranger.jobs()


@pytest.mark.parametrize(
    ("call", "phrase"),
    [
        (lambda client: client.submit("absent.csv", 3), "no file 'absent.csv'"),
        (lambda client: client.submit(frames(), 3, layer="counts"), "layer"),
        (lambda client: client.submit({"rna": "rna.csv"}, 3), "paths as a list"),
        (lambda client: client.submit(__file__, 3, labels=[0, 1]), "labels as a file"),
        (lambda client: client.submit(frames(), 3, annotations="a.csv"), "in memory"),
        (lambda client: client.submit(7, 3), "list or a dict"),
        (lambda client: client.job("../metrics"), "not a job's ID"),
        (lambda client: Client("localhost:8000"), "http://localhost:8000"),
        (lambda client: Client(key="a\r\nb"), "secret alone"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_sent(call, phrase):
    with Client(f"http://127.0.0.1:{free_port()}") as client, pytest.raises(InputError) as refusal:
        call(client)
    assert phrase in str(refusal.value)


def test_waiting_can_time_out_and_ends_with_an_error_once_cancelled(client):
    job = client.submit(frames(), **ENDLESS)
    try:
        with pytest.raises(TimeoutError, match=job.id):
            job.wait(0, progress=False)
    finally:
        client.job(job.id).cancel()
    with pytest.raises(JobError, match="was cancelled"):
        job.wait()
    assert [found.id for found in client.jobs("cancelled", limit=1)] == [job.id]
    job.delete()
    with pytest.raises(ServiceError, match="no job"):
        job.refresh()


def test_a_submission_whose_answers_go_astray_makes_one_job(live, client):
    before, faults = {job.id for job in client.jobs()}, ["lost", 503]
    with unreliable_proxy(live, faults) as url, Client(url, KEY) as proxied:
        started = time.monotonic()
        job = proxied.submit(frames(), **QUICK)
        assert time.monotonic() - started > 1  # Retry-After
    assert faults == []
    assert {job.id for job in client.jobs()} - before == {job.id}


def test_a_key_of_ones_own_finds_the_job_again(client):
    jobs = [client.submit(frames(), **QUICK, idempotency_key="mine") for _ in range(12)]
    assert len({job.id for job in jobs}) == 1


def test_retries_end(live):
    with (
        unreliable_proxy(live, [502] * 9) as url,
        Client(url, "wrong", retry_seconds=0.5) as proxied,
        pytest.raises(ServiceError, match="status 502 that is not ICER's"),
    ):
        proxied.submit(frames(), 3)
