"""Sweeps on a real service, among them that of docs/client.md."""

import json
import re
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from harness.workload import QUICK
from icer import Client, IcerWarning, ServiceError
from tests.support.dropping_proxy import dropping_proxy
from tests.support.jobs import ENDLESS, as_flags
from tests.support.live import KEY, annotations, frames
from tests.support.programs import ROOT, run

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
