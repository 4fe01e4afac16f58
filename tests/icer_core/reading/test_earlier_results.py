"""A folder that holds the results of a fit is read alike on a disk and in a zip."""

import shutil
from pathlib import Path

import pytest

from icer_core import read_dataset

RELEASE = Path(__file__).parents[2] / "releases" / "0.2.0"


@pytest.fixture(params=["", "results", "icer-earlier/first"])
def study(request, tmp_path):
    folder = tmp_path / "study"
    shutil.copytree(RELEASE / "fit" / "results", folder / request.param)
    shutil.copy(RELEASE / "inputs" / "rna.csv", folder)
    (folder / "README.md").write_text("# The study\nTumours, and their controls.\n")
    return folder


def zipped(folder):
    return read_dataset(shutil.make_archive(folder, "zip", folder))


@pytest.mark.parametrize("read", [read_dataset, zipped])
def test_results_are_neither_views_nor_true_labels(study, read):
    dataset = read(study)
    assert (dataset.view_names, dataset.labels) == (["rna"], None)


def test_the_labels_of_a_fit_can_still_be_given_as_annotations():
    labels = RELEASE / "fit" / "results" / "labels.csv"
    assert "label" in read_dataset(RELEASE / "inputs" / "rna.csv", annotations=labels).annotations
