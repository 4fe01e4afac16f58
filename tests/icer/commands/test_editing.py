"""An edit gives the same result from the client, and as a command on a job and on a folder."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from icer import Client
from icer_core import ICER
from icer_core.result.folder import FolderResult
from tests.releases.inputs import STACKED
from tests.support.live import KEY, frames
from tests.support.programs import ROOT

FILES = ["rna.csv", "@protein.csv"]


@pytest.fixture(scope="module")
def job(live):
    with Client(live.url, KEY) as client:
        yield client.job(live.job_id)


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        ("--merge 0,1 --drop 1", "both merged and dropped"),
        ("--drop 7", "clusters are 0 to 2"),
        ("--merge 0+1", "as in 0,1"),
        ("--split 1", "3=2 or 3=auto"),
        ("--names 0=T --names 0=B", "cluster 0 twice"),
        ("", "changes nothing"),
    ],
)
def test_an_edit_that_makes_no_sense_is_refused_and_makes_no_job(icer, job, flags, phrase):
    before, outcome = len(job.family()), icer("edit", job.id, *flags.split())
    assert (outcome.exit_code, phrase in outcome.stderr) == (1, True)
    assert (len(job.family()), Path("icer-edited").exists()) == (before, False)


@pytest.mark.slow
def test_edits_follow_each_other_alike_on_a_job_and_on_a_folder(icer, job, live):
    icer("status", job.id, "--out=fit")
    assert "as it is" in icer("edit", "fit", "--names=0=T", "--out=fit/").stderr
    assert "files that were fitted" in icer("edit", "fit", "--drop=0").stderr
    first = ["--split", "0=2", "--drop=1", "--names=0=T,2==B, naive"]
    served = json.loads(icer("edit", job.id, *first, "--out=served", "--json").stdout)
    here = icer("edit", "fit", *FILES, *first, "--out=here")
    assert "will lack them" in here.stderr  # the annotations
    assert "with 20 dropped\nEdit 1: Split 0 into 2." in here.stdout
    icer("edit", "here", "--name=2=NK", "--out=named")

    with Client(live.url, KEY) as client:
        child = client.job(served["id"])
        named = child.edit(names={2: "NK"})
        assert (named.status, named.parent, child.parent) == ("succeeded", child.id, job.id)
        folder = FolderResult(Path("named"))
        assert folder.findings()["edits"] == named.findings()["edits"] == named.edits
        assert (folder.findings()["parent"], folder.verdict()) == (
            "here",
            folder.findings()["verdict"],
        )
        assert folder.cluster_names() == named.cluster_names() == ["T 1", "=B, naive", "NK"]
        pd.testing.assert_frame_equal(folder.labels(), named.labels(), atol=1e-4)
        pd.testing.assert_frame_equal(folder.resolutions(), job.resolutions())
        for predicted in (
            named.predict(frames()),
            ICER.load("named/model.safetensors").predict_frame(frames()),
        ):
            pd.testing.assert_frame_equal(predicted, named.labels(), atol=1e-4, check_dtype=False)
        sent = live.http.get(f"/jobs/{child.id}/labels?format=csv").content
        assert Path("served/labels.csv").read_bytes() == sent
        assert named.compare(folder)["agreement"] == 1
        named.delete()
        child.delete()


@pytest.mark.slow
def test_a_folder_of_the_last_release_is_edited_with_its_files(icer):
    release = ROOT / "tests/releases/0.2.0"
    shutil.copytree(release / "fit/results", "old")
    files = [str(release / "inputs" / name) for name in STACKED]
    before = FolderResult(Path("old")).labels()["label"]
    assert icer("edit", "old", "--names=2=NK", "--out=named").exit_code == 0
    assert icer("edit", "named", *files, "--merge=0,1", "--out=merged").exit_code == 0
    after = FolderResult(Path("merged"))
    assert after.labels()["label"].to_dict() == before.map({0: 0, 1: 0, 2: 1}).to_dict()
    assert (after.cluster_names(), len(after.findings()["edits"])) == ([None, "NK"], 2)


@pytest.mark.slow
def test_the_edit_of_a_folder_is_scored_on_the_labels_that_it_is_given(icer):
    ids = frames()["rna"].index
    pd.DataFrame({"type": np.arange(len(ids)) % 2}, ids).to_csv("truth.csv")
    quick = ["-k", "3", "--epochs=10", "--pretrain-epochs=1"]
    assert icer("fit", "rna.csv", "--labels=truth.csv", *quick, "--out=fit").exit_code == 0
    assert "give --labels again" in icer("edit", "fit", "rna.csv", "--merge=0,1").stderr
    icer("edit", "fit", "rna.csv", "--merge=0,1", "--labels=truth.csv", "--out=scored")
    assert FolderResult(Path("scored")).findings()["scores"]["acc"] >= 0.5
