"""Record what a release stores and offers: ``python -m tests.releases.make COMMIT``.

The code of COMMIT writes everything, from generated data, into a folder named after its version.
Run this once for each release, and never again for that release. It needs Postgres and Redis.

    inputs/               the tables that the release was given
    sqlite/, postgres/    a data folder, its database or a dump of it, and the service's answers
    models/               a model of each preset, and its answers
    fit/                  a folder of results from ``icer fit``, and the commands' answers on it
    surface.txt           what its user docs show, with the types of the answers

``--surface`` writes only the last anew, for when the way of describing a surface has changed.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from harness.programs import environment
from harness.servers import Postgres, Redis, wait_for
from harness.workload import QUICK, ended, succeeded
from tests.releases.inputs import ANNOTATIONS, STACKED, STUDY, as_upload, write_inputs
from tests.releases.questions import ask_service, folder_commands
from tests.support.live import annotations, as_files, frames
from tests.support.programs import serving

HERE = Path(__file__).parent
ENDLESS = QUICK | {"epochs": 100_000}
SURVIVAL = {
    "survival_time_from": "days",
    "survival_event_from": "died",
    "survival_covariates_from": "age",
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("commit")
    parser.add_argument("--surface", action="store_true", help="write only surface.txt")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        code = check_out(arguments.commit, Path(scratch, "code"))
        out = HERE / run_python(code, "-c", "import icer; print(icer.__version__)").strip()
        if not arguments.surface:
            record_stored(code, out)
        record_surface(code, out / "surface.txt")


def record_stored(code, out):
    out.mkdir()
    write_inputs(inputs := out / "inputs")
    run_python(code, HERE / "models.py", out / "models")
    record_fit(code, out / "fit", inputs)
    record_service(code, out / "sqlite", inputs)
    with closing(Postgres()) as postgres:
        url = postgres.new_database()
        record_service(code, out / "postgres", inputs, owner="ann", ICER_DATABASE_URL=url)
        dump = [postgres.programs / "pg_dump", "--format=custom", "--file=icer.dump", url]
        subprocess.run(dump, cwd=out / "postgres", check=True)


def record_surface(code, path):
    """Today's tests describe the release, so they take the place of its own."""
    shutil.rmtree(code / "tests")
    (code / "tests").symlink_to(HERE.parent)
    with serving(code, PYTHONPATH=python_path(code), ICER_DEVICE="cpu") as (http, _):
        lines = run_python(code, "-m", "tests.releases.surface.record", code, str(http.base_url))
    path.write_text(lines)


def check_out(commit, code):
    subprocess.run(["git", "clone", "--quiet", HERE.parents[1], code], check=True)
    subprocess.run(["git", "-C", code, "checkout", "--quiet", commit], check=True)
    return code


def python_path(code):
    """Since 0.3.0 the service's packages lie inside ``app`` and ``worker``."""
    inner = [code / name for name in ("app", "worker") if (code / name / f"icer_{name}").is_dir()]
    return os.pathsep.join(map(str, [code, *inner]))


def run_python(code, *arguments):
    command = [sys.executable, "-P", *arguments]
    return subprocess.check_output(
        command, env=environment(PYTHONPATH=python_path(code)), text=True
    )


def run_icer(code, *arguments, **settings):
    env = environment(**settings | {"PYTHONPATH": python_path(code)})
    return subprocess.check_output(["icer", *arguments], env=env, text=True)


def record_fit(code, folder, inputs):
    """A folder with every file that a fit can write."""
    files = [*(inputs / name for name in STACKED), "--annotations", inputs / ANNOTATIONS]
    flags = [f"--{name.replace('_', '-')}={x}" for name, x in (QUICK | SURVIVAL).items()]
    run_icer(code, "fit", *files, *flags, "--ablation", "--quiet", "--out", folder / "results")
    assert (folder / "results" / "alternatives.csv").exists()
    answers = {
        name: json.loads(run_icer(code, *arguments))
        for name, arguments in folder_commands(folder / "results", inputs).items()
    }
    (folder / "answers.json").write_text(json.dumps(answers) + "\n")


def record_service(code, folder, inputs, owner=None, **settings):
    """Leave a job in each state in ``folder``. With an ``owner``, the database holds their key."""
    settings |= {
        "PYTHONPATH": python_path(code),
        "ICER_DATA_DIR": str(folder),
        "ICER_DEVICE": "cpu",
    }
    headers = {}
    if owner:
        run_icer(code, "migrate", **settings)
        secret = run_icer(code, "keys", "add", owner, **settings).strip()
        headers["Authorization"] = f"Bearer {secret}"

    with serving(code, **settings) as (http, _):
        http.headers.update(headers)
        _finish_jobs(http, inputs)

    # With a broker and no worker, a job stays queued.
    with (
        closing(Redis()) as redis,
        serving(code, ICER_BROKER_URL=redis.url, **settings) as (http, _),
    ):
        http.headers.update(headers)
        _submit(http, "queued", QUICK, as_files(frames()))
        answers = ask_service(http, inputs) | {"headers": headers}
    (folder / "answers.json").write_text(json.dumps(answers, separators=(",", ":")) + "\n")
    for name in ("incoming", "checkpoints"):
        shutil.rmtree(folder / name)


def _finish_jobs(http, inputs):
    """One job has the default preset, as its model is six times the size of the paper's."""
    patients = as_upload(inputs, [ANNOTATIONS], "annotations")
    study = _store(http, as_upload(inputs, STUDY) + patients, view_kinds="clinic=mixed")
    http.patch(f"/datasets/{study['dataset_id']}", json={"name": "Cohort 1"}).raise_for_status()
    columns = SURVIVAL | {"batch_from": "site", "known_labels_from": "subtype"}
    succeeded(http, address := _submit(http, "study", QUICK | study | columns))
    assert http.get(f"{address}/ablation").json()["ablation"]
    assert http.get(f"{address}/alternatives").json()["alternatives"]

    paper = QUICK | {"preset": "paper"}
    stacked = _store(http, as_upload(inputs, STACKED), name="Two runs")
    succeeded(http, _submit(http, "stacked", paper | stacked | {"n_clusters": "auto"}))
    files = as_files(frames()) + as_files({"clinic": annotations()}, "annotations")
    succeeded(http, _submit(http, "paper", paper, files))

    cancelled = _submit(http, "cancelled", ENDLESS | study)
    wait_for(lambda: http.get(f"{cancelled}/history").json()["points"], "some history")
    http.post(f"{cancelled}/cancel").raise_for_status()
    # Four clusters fit these samples so well that there is no third alternative to adopt.
    failed = _submit(http, "failed", QUICK | study | {"alternative": 3, "n_clusters": 4})
    assert ended(http, failed)["error"]


def _store(http, files, **fields):
    answer = http.post("/datasets", files=files, data=fields).raise_for_status()
    return {"dataset_id": answer.json()["id"]}


def _submit(http, name, fields, files=None):
    answer = http.post("/jobs", files=files, data=fields | {"name": name})
    assert answer.status_code == 202, answer.text
    return answer.headers["Location"]


if __name__ == "__main__":
    main()
