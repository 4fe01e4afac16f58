"""Record what a release stores and offers: ``python -m tests.releases.make COMMIT``.

The code of COMMIT writes everything, from generated data, into a folder named after its version.
Run this once for each release, and never again for that release. It needs Postgres and Redis.

    sqlite/, postgres/    a data folder, its database or a dump of it, and the service's answers
    models/               a model of each preset, and its answers
    surface.txt           the public names
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from harness.programs import environment
from harness.servers import Postgres, Redis, wait_for
from harness.workload import QUICK, ended, succeeded
from tests.releases.questions import ask_service
from tests.releases.surface import http_surface
from tests.support.live import annotations, as_files, frames
from tests.support.programs import serving

HERE = Path(__file__).parent
ENDLESS = QUICK | {"epochs": 100_000}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("commit")
    commit = parser.parse_args().commit
    with tempfile.TemporaryDirectory() as scratch, closing(Postgres()) as postgres:
        code = check_out(commit, Path(scratch, "code"))
        version = run_python(code, "-c", "import icer; print(icer.__version__)").strip()
        (out := HERE / version).mkdir()
        run_python(code, HERE / "models.py", out / "models")

        record_service(code, out / "sqlite")
        url = postgres.new_database()
        openapi = record_service(code, out / "postgres", ICER_DATABASE_URL=url)
        dump = [postgres.programs / "pg_dump", "--format=custom", "--file=icer.dump", url]
        subprocess.run(dump, cwd=out / "postgres", check=True)

        names = [*http_surface(openapi), *run_python(code, HERE / "surface.py").splitlines()]
        (out / "surface.txt").write_text("".join(f"{name}\n" for name in sorted(set(names))))


def check_out(commit, code):
    subprocess.run(["git", "clone", "--quiet", HERE.parents[1], code], check=True)
    subprocess.run(["git", "-C", code, "checkout", "--quiet", commit], check=True)
    return code


def run_python(code, *arguments):
    command = [sys.executable, "-P", *arguments]
    return subprocess.check_output(command, env=environment(PYTHONPATH=str(code)), text=True)


def record_service(code, folder, **settings):
    """Leave a job in each state and a data set in ``folder``, and give the OpenAPI description."""
    settings |= {"PYTHONPATH": str(code), "ICER_DATA_DIR": str(folder), "ICER_DEVICE": "cpu"}

    def submit(name, fields, files=None):
        answer = http.post("/jobs", files=files, data=fields | {"name": name})
        return answer.raise_for_status().headers["Location"]

    with serving(code, ICER_MAX_TRAINING_SECONDS="15", **settings) as (http, _):
        files = as_files(frames()) + as_files({"clinic": annotations()}, "annotations")
        stored = {"dataset_id": http.post("/datasets", files=files).json()["id"]}
        succeeded(http, submit("default", QUICK | stored | {"n_clusters": "auto"}))
        succeeded(http, submit("paper", QUICK | {"preset": "paper"}, files))
        assert ended(http, submit("failed", ENDLESS | stored | {"pretrain_epochs": 9999}))["error"]
        cancelled = submit("cancelled", ENDLESS | stored)
        wait_for(lambda: http.get(f"{cancelled}/history").json()["points"], "some history")
        http.post(f"{cancelled}/cancel").raise_for_status()

    # With a broker and no worker, a job stays queued.
    with (
        closing(Redis()) as redis,
        serving(code, ICER_BROKER_URL=redis.url, **settings) as (http, _),
    ):
        submit("queued", QUICK, as_files(frames()))
        answers, openapi = ask_service(http), http.get("/openapi.json").json()
    (folder / "answers.json").write_text(json.dumps(answers) + "\n")
    for name in ("incoming", "checkpoints"):
        shutil.rmtree(folder / name)
    return openapi


if __name__ == "__main__":
    main()
