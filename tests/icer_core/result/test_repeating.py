import hashlib
import json
import shutil

import numpy as np
import pytest

from harness.generated import TINY, three_blobs
from icer_core import ICER, IcerWarning, InputError, read_dataset
from icer_core.export.report import shown_findings
from icer_core.options import Options
from icer_core.result.in_memory import fit_result
from tests.support.live import annotations, frames


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    for name, table in (frames() | {"s17 clinic": annotations()}).items():
        table.to_csv(folder / f"{name}.csv")
    return folder


@pytest.fixture(scope="module")
def dataset(folder):
    views = folder / "rna.csv", folder / "@protein.csv"
    return read_dataset(*views, annotations=folder / "s17 clinic.csv", ignore="g3")


@pytest.fixture(scope="module")
def model(dataset):
    return ICER(3, random_state=4, batch_from="batch", **TINY).fit(dataset)


def test_a_manifest_records_the_run_and_outlasts_saving(model, folder, tmp_path):
    manifest = json.loads(json.dumps(model.manifest_))
    checksum = hashlib.sha256((folder / "rna.csv").read_bytes()).hexdigest()
    assert [(x["name"], x["role"]) for x in manifest["files"]][::2] == [
        ("rna.csv", "data"),
        ("s17 clinic.csv", "annotations"),
    ]
    assert (manifest["files"][0]["sha256"], manifest["seed"]) == (checksum, 4)
    assert manifest["plan"] == model.plan_
    for words in ("The 60 samples", "rna (3 features", "batches in batch", "set to 3", "was 4"):
        assert words in manifest["methods"]
    for words in ("known", "survival", "After the fit", "cohort", "covariates", "left out"):
        assert words not in manifest["methods"]
    model.save(tmp_path / "model")
    assert ICER.load(tmp_path / "model").manifest_ == manifest | {"labels_sha256": None}


@pytest.mark.filterwarnings("ignore:.*(split|part|Only).*:icer_core.IcerWarning")
def test_renamed_files_in_any_order_give_the_same_labels_after_edits(
    model, dataset, folder, tmp_path
):
    edited = model.edit(dataset, merge=[[0, 1]], split={2: 2}).edit(names={0: "T"})
    assert "were merged and cluster 2 was split into 2; then" in edited.manifest_["methods"]
    for number, path in enumerate(sorted(folder.iterdir())):
        shutil.copy(path, tmp_path / f"{number}.txt")
    (tmp_path / "manifest.json").write_text(json.dumps(edited.manifest_))
    again = ICER.repeat(tmp_path / "manifest.json", tmp_path)
    assert np.array_equal(again.labels_, edited.labels_)
    assert again.manifest_ | {"plan": None} == edited.manifest_ | {"plan": None}  # now as given


def test_other_files_are_refused_by_name(model, folder, tmp_path):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    (tmp_path / "rna.csv").write_text((folder / "rna.csv").read_text().replace("1", "2"))
    with pytest.raises(InputError, match=r"checksum of 'rna\.csv' is not the manifest's"):
        ICER.repeat(model.manifest_, tmp_path)
    with pytest.raises(InputError, match=r"also needs 's17 clinic\.csv'"):
        ICER.repeat(model.manifest_, [folder / "rna.csv", folder / "@protein.csv"])


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format": "x"}, "not a manifest"), ({"version": 2}, "Upgrade"), ({"edits": 3}, "its edits")],
)
def test_a_damaged_manifest_is_refused(model, folder, change, message):
    with pytest.raises(InputError, match=message):
        ICER.repeat(model.manifest_ | change, folder)


def test_arrays_are_known_by_their_values_and_other_labels_get_a_warning():
    arrays = three_blobs()
    views, mask = [arrays["view_0"], arrays["view_1"]], arrays["mask"]
    manifest = ICER(3, **TINY).fit(views, mask=mask).manifest_
    with pytest.raises(InputError, match="values of 'view_1' are not"):
        ICER.repeat(manifest, [views[0], views[1] + 1], mask=mask)
    manifest |= {"labels_sha256": "0", "versions": manifest["versions"] | {"torch": "1.0"}}
    with pytest.warns(IcerWarning, match=r"labels are not all.*torch was 1\.0"):
        ICER.repeat(manifest, views, mask=mask)


def test_the_default_report_has_the_checksums_and_no_sample(dataset):
    findings = fit_result(dataset, Options.parse({"n_clusters": 3, **TINY})).findings()
    shown = shown_findings(findings)["manifest"]
    assert "s17" in json.dumps(findings["manifest"])
    assert "s17" not in json.dumps(shown)
    assert [x["sha256"] for x in shown["files"]] == [
        x["sha256"] for x in findings["manifest"]["files"]
    ]
    assert shown["methods"] == findings["manifest"]["methods"]
