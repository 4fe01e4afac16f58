"""Folders and zip archives of files."""

import zipfile
from pathlib import Path

import pytest

from icer_core import LimitError, read_dataset
from tests.icer_core.reading.support import assert_refused, assert_views

STUDY = {
    "study/mrna/data.csv": "id,p\ns1,1\ns2,2\n",
    "study/protein/data.csv": 'id,q\ns2,"1,500"\n',
    "study/labels.csv": "id,label\ns1,u\ns2,v\n",
    "study/README.txt": "Our study, in brief\n",
    "study/data_readme.txt": "Ask Ann, or Bob\n",
    "study/notes.txt": "Ask Ann, or Bob\n",
    "study/.DS_Store": "\0",
    "__MACOSX/study/._labels.csv": "\0",
}


def archive(members, name="study.zip"):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as file:
        for member, content in members.items():
            file.writestr(member, content)
    return name


@pytest.mark.parametrize("key", ["protein", "protein/data.csv", "study/protein/data.csv"])
@pytest.mark.parametrize("given", [["study.zip"], ["study"], list(STUDY)[:3]])
def test_a_study_reads_the_same_zipped_as_a_folder_and_file_by_file(given, key):
    with zipfile.ZipFile(archive(STUDY)) as file:
        file.extractall()
    dataset = read_dataset(*given, decimal={key: "comma"})
    assert (dataset.view_names, dataset.class_names) == (["mrna", "protein"], ["u", "v"])
    assert_views(dataset, [[1], [2]], [[float("nan")], [1.5]])


def test_a_zips_folders_come_by_name_and_their_files_as_packed():
    members = {f"{name}.csv": f"id,{name}\ns1,1\n" for name in ("b/cnv", "a/rna", "a/protein")}
    assert read_dataset(archive(members)).view_names == ["rna", "protein", "cnv"]


def test_a_members_name_steers_no_path():
    Path("inner").mkdir()
    assert read_dataset(archive({"../../a.csv": "id,p\ns1,1\n"}, "inner/a.zip")).view_names == ["a"]
    assert [path.name for path in Path().rglob("*.*")] == ["a.zip"]


def test_an_archive_keeps_to_the_limits():
    large = {f"{name}.csv": "0,0\n" * 2**18 for name in "abc"}
    assert_refused(archive(large), "study.zip", error=LimitError, max_bytes=2**21)
    assert_refused(archive({f"{i}.csv": "1" for i in range(1001)}), "1,001 files")
    assert_refused(archive({"README.md": "x"}), "0 files")
    inner = Path(archive(STUDY, "inner.zip")).read_bytes()
    assert_refused(archive({"inner.zip": inner}), "inner.zip", "twice")
    Path("study.zip").write_bytes(inner[:-30])
    assert_refused("study.zip", "cut short")
