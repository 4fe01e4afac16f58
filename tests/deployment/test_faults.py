"""Every accepted job reaches one final state, whatever dies. Each test leaves the service up."""

import os
import socket
import time
from contextlib import ExitStack, contextmanager, suppress
from types import SimpleNamespace

import psutil
import pytest

from harness.flooding import send_only
from harness.generated import three_blobs
from harness.servers import DEADLINE_SECONDS, paused, wait_for
from harness.stack import MODES, SHORT_LEASE_SECONDS
from harness.workload import ended, npz, outcome, post_job, submit, succeeded
from icer_app.broker import QUEUE
from icer_app.store.attempts import MAX_CRASHES
from tests.support.jobs import ENDLESS, LONG, stored_files
from tests.support.programs import pause, pause_when, stop, wait_until_gone
from tests.support.stacks import (
    MIDWAY,
    epoch_of,
    log_lines,
    running_stack,
    start_and_pause,
    wait_for_epoch,
)

FEW_FILES = ("sh", "-c", 'ulimit -S -n 256 && exec "$@"', "sh")  # as on macOS
UPLOAD = (
    b"POST /jobs HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99000000\r\n"
    b"Content-Type: multipart/form-data; boundary=x\r\n\r\n--x\r\n"
    b'Content-Disposition: form-data; name="file"; filename="a.npz"\r\n\r\n'
)


@pytest.fixture(scope="class")
def service(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    with running_stack(request, request.cls.mode, folder, FEW_FILES) as stack:
        trainer = stack.start_trainer()
        undisturbed = outcome(stack.http, submit(stack.http, fields=LONG))
        yield SimpleNamespace(stack=stack, trainer=trainer, undisturbed=undisturbed, folder=folder)


class Faults:
    """What both modes must survive. The embedded trainer is the gateway itself."""

    @pytest.fixture(autouse=True)
    def _unpack(self, service):
        vars(self).update(vars(service), http=service.stack.http)
        yield
        for job in self.http.get("/jobs").json()["jobs"]:  # or one failure would bring on more
            self.http.post(f"/jobs/{job['id']}/cancel")

    @contextmanager
    def paused_trainer(self):
        trainer = psutil.Process(self.trainer.process.pid)
        with self.stack.database.write():  # SQLite cannot take a lock from a paused process
            pause(trainer)
        try:
            yield
        finally:
            trainer.resume()

    def assert_resumed_unharmed(self, address, crashes):
        assert outcome(self.http, address) == self.undisturbed
        job = self.http.get(address).json()
        assert (job["attempt"], job["crashes"]) == (2, crashes)
        assert "from a checkpoint" in log_lines(self.stack, job_id=job["id"], attempt=2)[0]["event"]

    def test_the_training_process_is_killed(self):
        address, child = start_and_pause(self.http, self.trainer)
        child.kill()
        self.assert_resumed_unharmed(address, crashes=1)

    def test_the_worker_is_killed(self):
        address, child = start_and_pause(self.http, self.trainer)
        children = psutil.Process(self.trainer.process.pid).children(recursive=True)
        self.trainer.restart()
        child.resume()
        wait_until_gone(children)
        self.stack.wait_until_up(self.trainer)
        self.assert_resumed_unharmed(address, crashes=1)

    def test_sigterm_to_every_process_hands_the_job_back_at_no_cost(self):
        address, child = start_and_pause(self.http, self.trainer)
        children = psutil.Process(self.trainer.process.pid).children(recursive=True)
        with self.http.stream("GET", f"{address}/events"):
            for process in children:
                process.terminate()
            epoch = epoch_of(self.http, address)
            pause_when(child, lambda: epoch_of(self.http, address) > epoch, "the fit to go on")
            stop(self.trainer.process)
        wait_until_gone(children)
        self.trainer.restart()
        self.stack.wait_until_up(self.trainer)
        self.assert_resumed_unharmed(address, crashes=0)

    def test_sigterm_ends_the_gateway_beside_a_long_answer_a_stalled_client_and_a_hung_disk(self):
        http, gateway, url = self.http, self.stack.gateway, self.http.base_url
        job = succeeded(http, address := submit(http))
        [findings] = self.folder.glob(f"data/results/{job['id']}.*.findings.json")
        findings.unlink()
        os.mkfifo(findings)  # a read of it waits for ever
        children, files = psutil.Process(gateway.process.pid).children, {"file": npz(three_blobs())}
        before = {*children()}

        def new_helpers():
            return [c for c in {*children()} - before if "spawn_main" in " ".join(c.cmdline())]

        with (
            socket.create_connection((url.host, url.port), DEADLINE_SECONDS) as upload,
            send_only(http, "GET", f"{address}/findings"),
            send_only(http, "POST", f"{address}/predict", files=files) as asker,
        ):
            upload.sendall(UPLOAD)
            [helper] = wait_for(new_helpers, "a helper for the answer")
            with paused(helper.pid):  # while it still loads torch
                everyone, started = children(recursive=True), time.monotonic()
                gateway.process.terminate()
                assert asker.recv(12) == b"HTTP/1.1 503"
            assert gateway.process.wait(DEADLINE_SECONDS) == 0
            assert time.monotonic() - started < 20
            wait_until_gone(everyone)
            with suppress(ConnectionResetError):
                assert upload.recv(12) == b""
        gateway.restart()
        self.stack.wait_until_up(self.trainer)
        http.delete(address).raise_for_status()

    def test_a_job_is_accepted_beside_more_streams_than_the_shell_allows_files(self):
        address = submit(self.http, fields=ENDLESS)
        with ExitStack() as streams:
            for _ in range(300):
                stream = streams.enter_context(send_only(self.http, "GET", f"{address}/events"))
                assert stream.recv(12) == b"HTTP/1.1 200"
            second = submit(self.http)
        self.http.post(f"{address}/cancel")
        succeeded(self.http, second)

    def test_the_gateway_is_killed_during_one_upload_and_just_after_anothers_commit(self, request):
        http, key = self.http, {"Idempotency-Key": "sent before the kill"}
        jobs_before, url = http.get("/jobs").json()["jobs"], http.base_url
        with ExitStack() as stack:
            if self.stack.distributed:  # so that the kill comes between the commit and the message
                stack.enter_context(request.getfixturevalue("redis").stopped())
            upload = stack.enter_context(socket.create_connection((url.host, url.port)))
            upload.sendall(UPLOAD + bytes(20_000_000))
            accepted = post_job(http, headers=key)
            self.stack.gateway.kill()
        self.stack.gateway.restart()
        self.stack.wait_until_up(self.trainer)
        job = succeeded(http, accepted.headers["Location"])
        assert http.get("/jobs").json()["jobs"] == [job, *jobs_before]
        files = [f for f in stored_files(self.folder / "data") if f.startswith("datasets/")]
        assert len(files) == len(jobs_before) + 1

    def test_a_paused_worker_wakes_after_its_lease_has_passed_to_another(self):
        address, stale_child = start_and_pause(self.http, self.trainer)
        job_id = address.rpartition("/")[2]
        with ExitStack() as cleanup:
            with self.paused_trainer():
                stale_child.resume()
                other = self.stack.add_worker()
                cleanup.callback(stop, other.process)
                wait_for(
                    lambda: log_lines(self.stack, job_id=job_id, attempt=2), "the next attempt"
                )
            wait_until_gone([stale_child])
            self.assert_resumed_unharmed(address, crashes=1)
            wait_for(
                lambda: "lease has passed" in str(log_lines(self.stack, job_id=job_id, attempt=1)),
                "the stale worker to give up",
            )
        assert outcome(self.http, address) == self.undisturbed

    def test_a_job_that_kills_every_worker_fails_and_the_next_runs(self):
        address = submit(self.http, fields=ENDLESS)
        for attempt in range(1, MAX_CRASHES + 1):
            wait_for_epoch(self.http, address, 0, attempt)
            self.trainer.restart()
            self.stack.wait_until_up(self.trainer)
        job = ended(self.http, address)
        assert (job["status"], job["attempt"]) == ("failed", MAX_CRASHES)
        assert "cut short 3 times" in job["error"]
        succeeded(self.http, submit(self.http))

    def test_cancel_stops_the_training_process_within_five_seconds(self):
        address = submit(self.http, fields=ENDLESS)
        wait_for_epoch(self.http, address, MIDWAY)
        child, started = self.trainer.training_process(), time.monotonic()
        assert self.http.post(f"{address}/cancel").json()["status"] == "cancelled"
        wait_until_gone([child])
        assert time.monotonic() - started < 5
        assert succeeded(self.http, submit(self.http))["attempt"] == 1


class TestEmbedded(Faults):
    mode = MODES[0]


class TestDistributed(Faults):
    mode = MODES[1]

    def test_jobs_run_while_redis_is_down(self, redis):
        with redis.stopped():
            assert succeeded(self.http, submit(self.http))["attempt"] == 1

    def test_redis_restarts_empty_with_messages_waiting(self, redis):
        running = submit(self.http, fields=ENDLESS)
        wait_for_epoch(self.http, running, 1)
        queued = [submit(self.http) for _ in range(2)]
        wait_for(lambda: redis.length(QUEUE), "the wake-ups")
        with redis.stopped():
            pass
        assert self.http.post(f"{running}/cancel").json()["attempt"] == 1
        assert [succeeded(self.http, address)["attempt"] for address in queued] == [1, 1]
        assert succeeded(self.http, submit(self.http))["attempt"] == 1

    def test_postgres_crashes_during_a_job_and_stays_down_for_more_than_a_lease(self, postgres):
        def complaints():
            return len(log_lines(self.stack, logger="icer.reconciler", level="warning"))

        address, child = start_and_pause(self.http, self.trainer)
        before = complaints()
        postgres.stop("immediate")
        lease_ends = time.monotonic() + SHORT_LEASE_SECONDS
        wait_for(lambda: complaints() > before, "the gateway to notice")
        wait_for(lambda: time.monotonic() > lease_ends + 1, "the lease to run out")
        postgres.start()
        child.resume()
        assert outcome(self.http, address) == self.undisturbed
        assert self.http.get(address).json()["attempt"] == 1
