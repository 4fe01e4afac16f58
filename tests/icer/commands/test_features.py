"""The differential table and a signature are the same in Python, on a job and on a folder."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from icer import Client
from icer_core import ICER
from tests.support.live import KEY, frames

FILES = ["rna.csv", "@protein.csv"]
pytestmark = pytest.mark.slow


@pytest.fixture
def job(live, icer):
    icer("status", live.job_id, "--out=fit")
    with Client(live.url, KEY) as client:
        yield client.job(live.job_id)


def test_the_differential_table_is_the_same_everywhere(icer, job, live):
    model = ICER.load("fit/model.safetensors").set_params(device="cpu")
    expected = model.differential(frames(), cluster=0, against=1)
    pd.testing.assert_frame_equal(job.differential(0, 1), expected, check_dtype=False)
    for source in ([job.id], ["fit", *FILES]):
        text = icer("differential", *source, "--cluster=0", "--against=1", "-q").stdout
        found = pd.read_csv(io.StringIO(text))
        np.testing.assert_allclose(
            found[["effect", "p_value"]], expected[["effect", "p_value"]], rtol=1e-5
        )

    for _ in range(2):  # its own earlier files are no obstacle
        assert icer("differential", job.id, "--rnk=lists", "--out=all.csv").exit_code == 0
    assert len([*Path("lists").glob("*.rnk")]) == 6
    served = live.http.get(f"{live.address}/differential?cluster=2&view=rna&format=rnk")
    assert Path("lists/cluster_2_rna.rnk").read_bytes() == served.content


def test_a_signature_labels_samples_by_its_panel_alone(icer, job):
    model = ICER.load("fit/model.safetensors")
    signature = model.signature(frames(), view="rna", n_features=3)
    assert job.signature("rna", 3)["features"] == signature["features"]
    panel, labels = {"rna": frames()["rna"][signature["features"]]}, job.labels().label.tolist()
    assert model.predict(panel, signature=signature).tolist() == labels
    assert job.predict(panel, signature=signature).label.tolist() == labels

    printed = icer("signature", "fit", *FILES, "--view=rna", "--n-features=3", "--out=panel.json")
    assert "A panel of 3 features" in printed.stdout
    panel["rna"].to_csv("panel.csv")
    text = icer("predict", "fit", "panel.csv", "--signature=panel.json").stdout
    assert pd.read_csv(io.StringIO(text)).label.tolist() == labels
    assert (
        "no signature"
        in icer("predict", "fit", "panel.csv", "--signature=fit/findings.json").stderr
    )
