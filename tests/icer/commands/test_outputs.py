"""No command loses a file: not an input, not a user's own, and not an earlier output."""

import json
import os
import shutil
import zipfile
from pathlib import Path

import pytest

from harness.workload import QUICK
from icer import Client
from icer.commands.result_folder import ResultFolder, Run
from icer_core import IcerWarning, InputError, read_dataset
from icer_core.export.outputs import is_answer_table, writing
from tests.support.jobs import as_flags
from tests.support.live import KEY
from tests.support.programs import ROOT

FIT = ["fit", *as_flags(QUICK)]
TABLES = ["rna.csv", "@protein.csv"]


def contents(folder="."):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


@pytest.fixture
def fetch(icer, live):
    return lambda *flags: icer("status", live.job_id, *flags)


@pytest.fixture
def run(live):
    with Client(live.url, KEY) as client:
        job = client.job(live.job_id)
        yield Run(job.labels(), [], job.findings(), job.save_model)


def test_a_second_fit_in_the_data_folder_moves_the_first_aside_and_reads_the_same_data(icer):
    assert icer(*FIT, ".", "--out=.", "--ablation").exit_code == 0
    assert not Path("icer-earlier").exists()  # adding its ablation makes no run an earlier one
    with Path("labels.csv").open("a") as file:
        file.write("my note\n")
    first = {name: content for name, content in contents().items() if name not in TABLES}
    second = icer(*FIT, ".", "--out=.", "--json")
    summary = json.loads(second.stdout)
    assert f"Moved the earlier run to {summary['earlier_run']}" in second.stderr
    assert contents(summary["earlier_run"]) == first
    assert not Path("ablation.csv").exists()
    dataset = read_dataset(".")
    assert (sorted(dataset.view_names), dataset.labels) == (["@protein", "rna"], None)


def test_a_run_of_an_earlier_release_is_moved_aside_whole(fetch):
    shutil.copytree(ROOT / "tests/releases/0.2.0/fit/results", "results")
    old = contents("results")
    Path("results/notes.txt").write_text("mine")
    moved = [json.loads(fetch("--out=results", "--json").stdout)["earlier_run"] for _ in range(2)]
    assert contents(moved[0]) == old != contents(moved[1])
    assert Path("results/notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["labels.csv", "report.html", "findings.json"])
@pytest.mark.parametrize("beside_a_run", [False, True])
def test_a_users_file_with_a_results_name_is_refused_before_the_fit(
    icer, fetch, name, beside_a_run
):
    if beside_a_run:
        fetch("--out=.")
    Path(name).write_text("sample_id,label\ns1,tumour\n")
    before = contents()
    for outcome in (icer(*FIT, *TABLES, "--out=."), fetch("--out=.")):
        assert (outcome.exit_code, contents()) == (1, before)
        assert outcome.stderr.startswith(f"Error: {name} exists")


def test_a_users_file_stays_beside_an_occasional_result_of_its_name(run, tmp_path):
    (tmp_path / "alternatives.csv").write_text("mine")
    run = Run(run.labels, [{"number": 1, "labels": run.labels.label}], run.findings, run.save_model)
    for _ in range(2):
        assert "icer-alternatives.csv" in (folder := ResultFolder(tmp_path)).write(run)
    assert (tmp_path / "alternatives.csv").read_text() == "mine"
    assert (folder.earlier / "icer-alternatives.csv").exists()


def test_a_file_that_comes_during_the_fit_stays_and_so_does_the_fit(run, tmp_path, capsys):
    (folder := ResultFolder(tmp_path)).check()
    (tmp_path / "labels.csv").write_text("mine")
    with pytest.raises(InputError, match="not replaced"):
        folder.write(run)
    kept = Path(capsys.readouterr().err.split("kept in ")[1].rstrip(".\n"))
    assert {"labels.csv", "model.safetensors", "report.html"} < contents(kept).keys()
    assert (tmp_path / "labels.csv").read_text() == "mine"


def test_a_failure_half_way_leaves_the_earlier_run_in_place(run, tmp_path):
    ResultFolder(tmp_path).write(run)
    before = contents(tmp_path)
    with pytest.raises(ValueError, match="JSON"):
        ResultFolder(tmp_path).write(
            Run(run.labels, [], run.findings | {"imbalance": float("nan")}, run.save_model)
        )
    assert before.items() < contents(tmp_path).items()


def test_a_single_output_is_whole_or_absent_and_keeps_a_hard_links_content(tmp_path):
    (path := tmp_path / "out.csv").write_bytes(old := b"sample_id,label\r\n")
    os.link(path, tmp_path / "copy.csv")

    def write(fails):
        with writing(path, is_answer_table) as draft:
            draft.write_text("new")
            if fails:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write(fails=True)
    assert contents(tmp_path) == {"out.csv": old, "copy.csv": old}
    with pytest.warns(IcerWarning, match="was moved to"):
        write(fails=False)
    assert (path.read_text(), (tmp_path / "copy.csv").read_bytes()) == ("new", old)


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (["predict", "results", "rna.csv"], "out.csv"),
        (["impute", "results", "rna.csv", "--view=@protein"], "out.csv"),
        (["figure", "results", "shares"], "out.svg"),
        (["figure", "results", "shares"], "out.pdf"),
        (["figure", "JOB", "shares"], "out.png"),
        (["annotate", "results", "rna.csv"], "out.h5ad"),
    ],
)
def test_an_edited_output_is_moved_aside_and_a_users_file_is_refused(
    icer, fetch, live, command, name
):
    fetch("--out=results")
    command = [live.job_id if word == "JOB" else word for word in command]
    assert icer(*command, f"--out={name}").exit_code == 0
    Path(name).write_bytes(edited := Path(name).read_bytes() + b"edited")
    moved = icer(*command, f"--out={name}").stderr.split("was moved to ")[1].split(".\n")[0]
    assert Path(moved).read_bytes() == edited != Path(name).read_bytes()

    Path(name).write_text("sample_id,mine\n1,2\n")
    before, outcome = contents(), icer(*command, f"--out={name}")
    assert (outcome.exit_code, "not replaced" in outcome.stderr, contents()) == (1, True, before)


@pytest.mark.parametrize(
    ("command", "phrase"),
    [
        ("predict results d --out=d/rna.csv", "is an input"),
        ("predict results d --out=soft.csv", "is an input"),
        ("predict results d --out=hard.csv", "is an input"),
        ("predict results d.zip --out=d.zip", "is an input"),
        ("predict results d --annotations=rna.csv --out=rna.csv", "is an input"),
        ("predict results d --out=results/model.safetensors", "is an input"),
        ("predict results d --out=results/labels.csv", "results of a fit"),
        ("predict results d --out=d/new.csv", "would read it as data"),
        ("annotate results d --out=d/more/cells.h5ad", "is an input"),
        ("survival results clinic.svg --time=a --event=b --figure=clinic.svg", "is an input"),
        ("fit d -k3 --labels=results/labels.csv --out=results", "is an input"),
        ("fit d -k3 --out=d/more", "a folder of their own"),
        ("fit d -k3 --out=linked", "not replaced"),
    ],
)
def test_an_output_that_is_or_would_become_an_input_is_refused(icer, fetch, command, phrase):
    fetch("--out=results")
    for folder in ("d/more", "linked"):
        Path(folder).mkdir(parents=True)
    for name in ("d/rna.csv", "d/more/cells.h5ad", "clinic.svg"):
        shutil.copy("rna.csv", name)
    Path("soft.csv").symlink_to("d/rna.csv")
    Path("linked/labels.csv").symlink_to("../absent.csv")
    os.link("d/rna.csv", "hard.csv")
    with zipfile.ZipFile("d.zip", "w") as archive:
        archive.write("rna.csv")
    before, outcome = contents(), icer(*command.split())
    assert phrase in outcome.stderr
    assert (outcome.exit_code, contents()) == (1, before)


def test_what_no_run_would_read_may_lie_in_an_input_folder(icer, fetch):
    fetch("--out=results")
    Path("results/empty.csv").touch()
    for out in ("results/new.csv", "results/new.csv", "results/empty.csv", os.devnull):
        outcome = icer("predict", "results", ".", f"--out={out}")
        assert (outcome.exit_code, outcome.stderr) == (0, "")


def test_an_example_is_written_again_but_never_over_other_bytes(icer):
    assert [icer("example", "--tables", "wine").exit_code for _ in range(2)] == [0, 0]
    Path("wine/chemistry.csv").unlink()
    Path("wine/labels.csv").write_text("mine")
    before = contents()
    for arguments in (["--tables", "wine"], ["rna.csv"]):
        assert (icer("example", *arguments).exit_code, contents()) == (1, before)


def test_a_report_has_the_samples_only_if_asked(icer, fetch, live):
    with Client(live.url, KEY) as client:
        for asked in (False, True):
            client.job(live.job_id).save_report("job.html", with_samples=asked)
            served = live.http.get(f"{live.address}/report", params={"with_samples": asked}).text
            fetch(f"--out={asked}", *(["--with-samples"] if asked else []))
            for path in ("job.html", f"{asked}/report.html"):
                assert Path(path).read_text() == served
            assert ('"s42"' in served) == asked
    icer(*FIT, *TABLES, "--with-samples")
    assert '"s42"' in Path("icer-results/report.html").read_text()


@pytest.mark.parametrize("mode", ["ab", "wb"])
def test_an_open_file_keeps_what_is_written_before_and_after_the_output(tmp_path, mode):
    with (tmp_path / "log").open(mode, buffering=0) as log:
        log.write(b"before ")
        with writing(Path(f"/dev/fd/{log.fileno()}"), is_answer_table) as draft:
            draft.write_bytes(b"table")
        log.write(b" after")
    assert (tmp_path / "log").read_bytes() == b"before table after"


def test_stdout_keeps_what_it_holds(capfd):
    os.write(1, b"before ")
    with writing(Path("/dev/stdout"), is_answer_table) as draft:
        draft.write_bytes(b"table")
    assert capfd.readouterr().out == "before table"
