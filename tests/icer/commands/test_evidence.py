"""Alternatives, comparisons and the ablation, from the command line, the client and HTTP."""

import io
import json

import numpy as np
import pandas as pd
import pytest

from harness.generated import four_corners
from harness.workload import QUICK
from icer import Client
from icer_core import ICER
from tests.support.live import KEY, OTHERS_KEY

OPTIONS = QUICK | {"n_clusters": 2}
FLAGS = [f"--{name.replace('_', '-')}={value}" for name, value in OPTIONS.items()]
IDS = pd.Index(["=1+1", "NA", *(f"p{i}" for i in range(298))], name="sample_id")
TABLES = {
    name: pd.DataFrame(x.round(3), IDS, [*"xy"])
    for name, x in zip("ab", four_corners()[0], strict=False)
}


@pytest.fixture(scope="module")
def jobs(live):
    """A job, and one that adopts its first alternative from the rows in another order."""
    with Client(live.url, KEY) as client:
        main = client.submit(TABLES, **OPTIONS).wait(progress=False)
        backward = {name: table[::-1] for name, table in TABLES.items()}
        yield main, client.submit(backward, alternative=1, **OPTIONS).wait(progress=False)


def test_the_alternatives_are_the_same_everywhere(live, jobs, icer, tmp_path):
    [expected] = ICER(**OPTIONS, device="cpu").fit(TABLES).alternatives_[:1]
    found = jobs[0].alternatives()[0]
    assert found.keys() == expected.keys()
    assert found["labels"].index.tolist() == IDS.tolist()
    for key in ("labels", "score", "agreement", "shares", "cross_table"):
        np.testing.assert_allclose(found[key], expected[key], atol=1e-4)

    served = live.http.get(f"/jobs/{jobs[0].id}/alternatives?format=csv").text
    assert pd.read_csv(io.StringIO(served)).alternative_1.tolist() == expected["labels"].tolist()
    assert "alternative" in icer("status", jobs[0].id, "--out=results").stdout
    assert (tmp_path / "results" / "alternatives.csv").read_bytes() == served.encode()
    icer("status", live.job_id, "--out=results")
    assert not (tmp_path / "results" / "alternatives.csv").exists()
    (tmp_path / "results" / "alternatives.csv").write_text("my own notes")
    assert "a file of yours" in icer("status", jobs[0].id, "--out=results").stderr
    assert (tmp_path / "results" / "alternatives.csv").read_text() == "my own notes"


def test_two_jobs_are_compared_by_sample_id(live, jobs, icer):
    main, other = jobs
    found = main.compare(other)
    assert (
        found["cross_table"]
        == pd.crosstab(main.labels().label, other.labels().label).values.tolist()
    )
    icer("status", main.id, "--out=main")
    assert json.loads(icer("compare", "main", other.id, "--json").stdout) == found
    assert "300 samples in both" in icer("compare", main.id, other.id).stdout
    assert "no file" in icer("compare", "main", "nowhere").stderr
    bobs = {"Authorization": f"Bearer {OTHERS_KEY}"}
    assert live.http.get(f"/jobs/{main.id}/compare/{other.id}", headers=bobs).status_code == 404
    assert live.http.get(f"/jobs/{main.id}/compare/nothing").status_code == 404


def test_the_ablation_enters_the_verdict_and_is_the_same_with_no_server(live, icer, tmp_path):
    served = json.loads(icer("ablation", live.job_id, "--json").stdout)["ablation"]
    assert [view["unlabelled"] for view in served] == [0.05, 0]
    assert "depend on no single view" in live.http.get(f"{live.address}/verdict").json()["verdict"]

    flags = [flag for flag in FLAGS if "clusters" not in flag]
    printed = icer("fit", "rna.csv", "@protein.csv", "-k3", "--ablation", *flags).stdout
    assert "depend on no single view" in " ".join(printed.split())
    assert json.loads((tmp_path / "icer-results/findings.json").read_text())["ablation"] == served
    assert "files that were fitted" in icer("ablation", "icer-results").stderr
    assert "by chance" in icer("ablation", "icer-results", "rna.csv", "@protein.csv").stdout
