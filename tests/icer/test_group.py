"""Sweeps on a real service, among them that of docs/client.md."""

import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.metrics import adjusted_rand_score

from harness.servers import wait_for
from harness.workload import QUICK
from icer import Client, IcerWarning, ServiceError
from icer.cli import main
from icer_app.store.keys import dataset_key
from tests.support.dropping_proxy import dropping_proxy
from tests.support.jobs import ENDLESS, as_flags
from tests.support.live import KEY, OTHERS_KEY, annotations, frames
from tests.support.programs import ROOT, run, serving, stop

SHORT = {name: value for name, value in QUICK.items() if name != "n_clusters"}


@pytest.fixture
def stored(client):
    yield (stored := client.upload(frames(), labels=annotations().site))
    for group in client.groups(dataset_id=stored):
        group.delete()
    stored.delete()


def test_a_grid_with_a_fault_makes_no_job(icer, client, stored):
    with pytest.raises(ServiceError, match="did you mean 'seed'"):
        client.submit_grid(stored, {"sede": np.arange(2)}, n_clusters=3)
    outcome = icer("sweep", "--dataset", stored.id, "-k", "3,61")
    assert (outcome.exit_code, "61" in outcome.stderr) == (1, True)
    assert "several values" in icer("sweep", "--dataset", stored.id, "-k", "3").stderr
    assert client.jobs(dataset_id=stored) == client.groups(dataset_id=stored) == []


@pytest.mark.slow
def test_the_table_and_the_agreement_hold_each_jobs_own_results(icer, live, client, stored):
    grid = {"n_clusters": np.array([2, 3])}
    group = client.submit_grid(stored, grid, name="=two", idempotency_key="two", **SHORT)
    again = client.submit_grid(stored.id, grid, name="=two", idempotency_key="two", **SHORT)
    with dropping_proxy(live, b"event: status") as (url, requests), Client(url, KEY) as proxied:
        proxied.group(group.id).wait()
    assert any(b"Last-Event-ID" in request for request in requests)
    table, jobs = group.refresh().table(), group.jobs()
    assert (again.id, group.counts["succeeded"]) == (group.id, 2)
    assert table.index.tolist() == [job.id for job in jobs]
    assert table.k.tolist() == table.n_clusters.tolist() == [2, 3]
    assert table.acc.tolist() == [job.info["scores"]["acc"] for job in jobs]
    assert table.share_rna.tolist() == pytest.approx([j.contributions().share["rna"] for j in jobs])
    assert table.seed_agreement.dtype == float
    ari = adjusted_rand_score(*(job.labels().label for job in jobs))
    np.testing.assert_allclose(group.agreement(), [[1, ari], [ari, 1]], atol=1e-3)

    headings, *lines = icer("groups", "show", group.id).stdout.splitlines()
    assert headings.split()[:2] == ["n_clusters", "stability"]
    expected = [[str(row.k), f"{row.stability:.2f}", row.Index] for row in table.itertuples()]
    assert [[*line.split()[:2], line.split()[-1]] for line in lines] == expected
    assert f"{ari:.2f}" in icer("groups", "show", group.id, "--agreement").stdout
    icer("groups", "show", group.id, "--out=table.csv")
    written = pd.read_csv("table.csv", index_col=0)
    assert written.name.str.startswith("'=two").all()
    pd.testing.assert_frame_equal(*(x.drop(columns=["name", "error"]) for x in (written, table)))


@pytest.mark.slow
def test_waiting_can_time_out_and_ends_with_a_warning_once_cancelled(icer, client, stored):
    flags = ["--dataset", stored.id, *as_flags(ENDLESS), "--seed=0,1", "--tag=endless"]
    group = client.group(icer("sweep", *flags, "--no-wait").stdout.strip())
    with pytest.raises(TimeoutError, match=group.id):
        group.wait(0.5, progress=False)
    assert group.table().stability.isna().all()
    [line] = icer("groups", "list", "--tag=endless").stdout.splitlines()[1:]
    assert line.startswith(group.id)

    assert "2 cancelled" in icer("groups", "cancel", group.id).stdout
    with pytest.warns(IcerWarning, match="2 cancelled"):
        group.wait()
    outcome = icer("groups", "show", group.id, "--wait", "--json")
    assert (outcome.exit_code, len(json.loads(outcome.stdout)["rows"])) == (4, 2)
    assert icer("groups", "delete", group.id).exit_code == 0
    assert client.jobs(tags="endless") == []


@pytest.mark.slow
def test_waiting_outlasts_a_lost_position_and_failed_jobs_give_exit_code_3(
    icer, live, client, stored
):
    blocker = client.submit(frames(), **ENDLESS)
    group = client.submit_grid(stored, {"seed": [0, 1]}, **QUICK)
    (live.folder / dataset_key(stored.id)).unlink()

    def as_after_a_restore(request):
        return re.sub(rb"(Last-Event-ID: \d+)-\w+", rb"\1-00000000", request)

    with (
        dropping_proxy(live, b"event: status", as_after_a_restore) as (url, requests),
        ThreadPoolExecutor() as pool,
    ):
        waiting = pool.submit(icer, "groups", "show", group.id, "--wait", "--url", url)
        try:
            wait_for(lambda: any(b"GET /jobs" in x for x in requests), "the stream to be open")
        finally:
            blocker.delete()
    outcome = waiting.result()
    assert sum(b"Last-Event-ID" in request for request in requests) >= 1
    assert outcome.exit_code == 3
    assert "2 failed" in outcome.stderr
    assert outcome.stdout.count("cannot find the job's data set") == 2


@pytest.mark.slow
def test_an_operator_waits_for_anothers_group_and_a_sweep_says_how_to_wait_again(
    tmp_path, monkeypatch, caplog
):
    settings = {"ICER_API_KEYS": f"ann:{KEY},bob:{OTHERS_KEY}", "ICER_OPERATORS": "bob"}
    with (
        serving(tmp_path, ICER_DEVICE="cpu", **settings) as (http, process),
        Client(url := str(http.base_url), KEY) as ann,
        Client(url, OTHERS_KEY) as bob,
        ThreadPoolExecutor() as pool,
    ):
        stored = ann.upload(frames())
        group = bob.group(ann.submit_grid(stored, {"seed": [0, 1]}, **ENDLESS).id)
        assert [job.id for job in group.jobs()] == group.info["jobs"]
        with caplog.at_level("INFO", "httpx"), pytest.raises(TimeoutError, match=group.id):
            group.wait(0.5)
        assert 0 < caplog.text.count("/events") <= 2

        def stop_once_submitted():
            wait_for(lambda: len(ann.groups()) == 2, "the sweep's group")
            newest = ann.groups()[0].id
            stop(process)
            return newest

        stopping = pool.submit(stop_once_submitted)
        monkeypatch.setattr("icer.Client", partial(Client, retry_seconds=0))
        flags = ["--dataset", stored.id, *as_flags(ENDLESS), "--seed=0,1", "--url", url]
        outcome = CliRunner().invoke(main, ["sweep", *flags], env={"ICER_API_KEY": KEY})
        assert f"To wait again: icer groups show {stopping.result()} --wait" in outcome.stderr
        assert outcome.exit_code == 5


@pytest.mark.slow
def test_the_sweep_of_the_manual_runs_from_the_shell_and_from_python(live, client, tmp_path):
    def blocks(kind):
        page = (ROOT / "docs" / "client.md").read_text()
        return "\n".join(re.findall(rf"^```{kind}\n(.*?)^```", page, re.DOTALL | re.MULTILINE))

    settings = {"ICER_URL": live.url, "ICER_API_KEY": KEY}
    # With one K and short fits, so that it ends soon.
    shell = blocks("sh").replace("-k 2,3,4", " ".join(as_flags(QUICK)))
    done = run(["sh", "-ec", shell], tmp_path, **settings)
    assert done.returncode == 0, done.stderr
    assert [line.split()[0] for line in done.stdout.splitlines()] == ["seed", "0", "1"]

    python = blocks("python").replace(', tags="wines"', f', tags="wines", **{SHORT}')
    python = python.replace("[2, 3, 4]", "[3]")
    done = run([sys.executable, "-c", python], tmp_path / "wine", **settings)
    assert done.returncode == 0, done.stderr
    assert "[175 rows x 2 columns]" in done.stdout
    assert [job.status for job in client.jobs(tags="wines")] == ["succeeded"] * 5
