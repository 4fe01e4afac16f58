"""A client that openapi-python-client generates, in an environment with an ``app`` of its own."""

import json
import shutil
import sys
import venv
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from harness.workload import QUICK
from tests.support.live import KEY, annotations, frames
from tests.support.programs import ROOT, run, serving

# It holds httpx below the release that we run on, so it is not in the dev extra.
GENERATOR = "openapi-python-client~=0.29.1"
SHORT = json.dumps({name: value for name, value in QUICK.items() if name != "n_clusters"})


def output_of(command, folder, **settings):
    outcome = run(command, folder, PYTHONPATH="", **settings)
    assert outcome.returncode == 0, outcome.stdout + outcome.stderr
    return outcome.stdout


def write_project(folder):
    shutil.copytree(Path(__file__).with_name("users_app"), folder / "app")
    shutil.copy(ROOT / "examples" / "generated_client.py", folder)
    rows = np.arange(len(clinic := annotations()))
    tables = {"clinic": clinic.assign(days=10 + 7 * rows, died=rows % 2), "labels": clinic["site"]}
    for name, table in (frames() | tables).items():
        table.to_csv(folder / f"{name}.csv")


@pytest.fixture(scope="module")
def run_program(tmp_path_factory):
    """The service starts in the same folder, where the user's ``app`` is the first on its path."""
    folder = tmp_path_factory.mktemp("project")
    write_project(folder)
    venv.create(folder / "venv", symlinks=True)
    python = folder / "venv" / "bin" / "python"
    pip = [sys.executable, "-m", "pip", "--python", python]
    output_of([*pip, "install", "--no-compile", GENERATOR], folder)
    settings = {"ICER_API_KEYS": f"ann:{KEY}", "ICER_DEVICE": "cpu", "ICER_HELPER_PROCESSES": "1"}
    with serving(folder, PYTHONPATH=str(folder), **settings) as (http, _):
        url = str(http.base_url)
        # With --url it would wait only five seconds, which a busy machine may pass.
        (folder / "openapi.json").write_bytes(http.get("/openapi.json").content)
        generate = [python, "-m", "openapi_python_client", "generate", "--fail-on-warning"]
        flags = ["--path", "openapi.json", "--meta", "none", "--output-path", "icer_client"]
        output_of([*generate, *flags], folder)
        yield lambda name: output_of([python, "-m", name, SHORT], folder, URL=url, KEY=KEY)


def test_a_sweep_of_one_upload_is_followed_over_a_broken_stream_and_read_as_one_table(run_program):
    changes, table = (part.splitlines() for part in run_program("app.sweep").split("\n\n"))
    grid = [*product([2, 3, 4, 5], range(5))]
    assert len(changes) == 3 * len(grid)
    for k, seed in grid:
        own = [line for line in changes if line.startswith(f"n_clusters={k} seed={seed}: ")]
        assert [line.split()[-1] for line in own] == ["queued", "running", "succeeded"]
    rows = np.loadtxt(table, skiprows=1)
    assert np.array_equal(rows[:, :2], grid)
    assert rows[rows[:, 0] == 3, 2:].min() > 0.9  # the data has three clusters


def test_every_call_works_and_its_answer_parses_whole(run_program):
    assert int(run_program("app.every_call")) > 80
