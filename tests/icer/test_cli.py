import json
import re
import sys

import numpy as np
import pytest
from click.testing import CliRunner

from harness.generated import three_blobs
from harness.workload import QUICK, npz
from icer.cli import main
from icer_core import read_dataset
from icer_core.options import Options
from icer_core.reading.options import ReadOptions
from tests.support.jobs import as_flags
from tests.support.programs import run

QUICK_FLAGS = as_flags(QUICK)


def icer(*arguments, **settings):
    return CliRunner().invoke(main, list(map(str, arguments)), env=settings, catch_exceptions=False)


@pytest.fixture
def complete(tmp_path):
    path = tmp_path / "complete.npz"
    path.write_bytes(npz(three_blobs(gaps=False)))
    return path


def test_help_loads_no_heavy_module_and_no_internal_one(tmp_path):
    script = (
        "import sys, icer.cli; icer.cli.main(['--help'], standalone_mode=False); "
        "print(sys.modules.keys() & {'torch', 'numpy', 'pandas', 'icer_app', 'icer_worker'})"
    )
    output = run([sys.executable, "-c", script], tmp_path).stdout
    assert "serve" in output
    assert output.endswith("set()\n")


def test_example_writes_a_labelled_data_set_with_gaps(tmp_path):
    assert icer("example", tmp_path / "digits.npz").exit_code == 0
    dataset = read_dataset(tmp_path / "digits.npz")
    assert dataset.labels is not None
    assert len(set(dataset.mask.sum(axis=0))) == len(dataset.view_names) > 1


def test_example_names_a_path_that_it_cannot_write(tmp_path):
    outcome = icer("example", tmp_path / "absent" / "digits.npz")
    assert outcome.exit_code == 1
    assert "digits.npz" in outcome.stderr


@pytest.mark.parametrize(
    ("command", "options"),
    [("evaluate", Options), ("evaluate", ReadOptions), ("inspect", ReadOptions)],
)
def test_a_command_has_a_flag_for_every_option(command, options):
    text = icer(command, "--help").stdout.replace("-", "_")
    assert [name for name in options.model_fields if f"__{name}" not in text] == []


def test_evaluate_prints_the_same_figures_as_a_table_and_as_json(complete):
    arguments = [
        complete,
        *QUICK_FLAGS,
        "--rates=0,0.3",
        "--repeats=2",
        "--no-vacl",
        "--device=cpu",
    ]
    heading, *lines = icer("evaluate", *arguments).stdout.splitlines()
    report = json.loads(icer("evaluate", *arguments, "--json").stdout)
    assert heading.split() == ["rate", "ACC", "NMI", "ARI", "I_psi"]
    assert report["options"] == Options.parse({**QUICK, "vacl": False}).model_dump()
    assert [len(result["runs"]) for result in report["results"]] == [2, 2]
    for line, result in zip(lines, report["results"], strict=True):
        keys = ("acc", "nmi", "ari", "imbalance")
        expected = [
            result["rate"],
            *(result[part][key] for key in keys for part in ("mean", "std")),
        ]
        shown = [float(number) for number in re.findall(r"-?[\d.]+", line)]
        np.testing.assert_allclose(shown, expected, atol=1e-4)


def test_evaluate_passes_on_the_protocol(complete):
    arguments = ["evaluate", complete, *QUICK_FLAGS, "--rates=0.8", "--repeats=1"]
    assert "0.8 is not possible" in icer(*arguments).stderr
    assert icer(*arguments, "--protocol=incomplete-samples").exit_code == 0


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        ([], "'-k'"),
        (["-k", "1"], "n_clusters is '1'"),
        (["-k", "3", "--rates", "10%"], "0.1,0.3,0.5"),
        (["-k", "3", "--rates", "nan"], "not possible"),
        (["-k", "3", "--device", "tpu"], "'tpu'"),
    ],
)
def test_evaluate_refuses_bad_flags_before_it_prints(complete, flags, phrase):
    outcome = icer("evaluate", complete, *flags)
    assert outcome.exit_code != 0
    assert phrase in outcome.stderr
    assert outcome.stdout == ""


def test_migrate_creates_the_default_database(tmp_path):
    assert icer("migrate", ICER_DATA_DIR=str(tmp_path / "new")).exit_code == 0
    assert (tmp_path / "new" / "icer.db").stat().st_size > 0


def test_every_command_of_the_service_takes_the_data_folder_as_a_flag():
    names = ("serve", "worker", "migrate", "adopt", "keys")
    for command in (*(main.commands[x] for x in names), *main.commands["keys"].commands.values()):
        assert "--data-dir" in [flag for given in command.params for flag in given.opts]


def test_the_data_folder_stands_before_or_after_a_subcommand_and_beats_the_environment(tmp_path):
    flag, env = ["--data-dir", tmp_path / "new"], {"ICER_DATA_DIR": str(tmp_path / "other")}
    assert icer("migrate", *flag, **env).exit_code == 0
    assert icer("keys", *flag, "add", "ann", **env).exit_code == 0
    assert icer("keys", "add", "bob", *flag, **env).exit_code == 0
    rows = icer("keys", *flag, "list", *flag, **env).stdout.splitlines()[1:]
    assert sorted(row.split()[1] for row in rows) == ["ann", "bob"]
    assert "no ICER database" in icer("keys", "list", **env).stderr
    assert "two folders" in icer("keys", *flag, "list", "--data-dir", tmp_path).stderr
    assert "empty" in icer("migrate", "--data-dir", "", **env).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["new"]


@pytest.fixture
def tables(tmp_path):
    texts = {
        "rna.csv": 'id,g1,"g\x1b[2J"\n007,1.5,2.5\np2,3.5,4.5\np3,5.5,6.5\n',
        "protein.csv": "id;a\nP3;0,5\n007;1,5\n",
        "grades.csv": "id,grade\np3,2\np2,1\n007,1\n",
        "ages.csv": "id,age\n007,61\np2,45\np3,70\n",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    rna, protein, grades, ages = (tmp_path / name for name in texts)
    return [rna, protein, "--labels", grades, "--annotations", ages]


def test_inspect_shows_how_the_files_were_read(tables):
    text = icer("inspect", *tables, "--match-ids", "loose").stdout
    lines = [line.split() for line in text.splitlines()]
    for expected in (
        "Samples: 3",
        "IDs: 007, p2, p3",
        "Labels: 2 classes",
        "Annotations: age",
        r"rna 2 3 g1, g\x1b[2J",
        "protein 1 2 a",
        "overlap rna protein",
        "rna 3 2",
        "rna + protein 2",
    ):
        assert expected.split() in lines


def test_inspect_prints_the_readers_inspection_as_json(complete):
    report = json.loads(icer("inspect", complete, "--json", "--labels-from=none").stdout)
    assert report == read_dataset(complete, labels_from="none").inspection()
    assert report["n_classes"] is None


@pytest.mark.parametrize(
    ("flags", "phrase"), [([], "match_ids"), (["--delimiter=dot"], "delimiter is 'dot'")]
)
def test_inspect_names_the_option_to_set_or_to_correct(tables, flags, phrase):
    outcome = icer("inspect", *tables, *flags)
    assert (outcome.exit_code, outcome.stdout) == (1, "")
    assert phrase in outcome.stderr
