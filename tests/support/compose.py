"""The services of the compose files, run with no Docker engine."""

import json
import shutil
import subprocess
from contextlib import contextmanager
from types import SimpleNamespace

from harness.servers import free_port
from tests.support.programs import ROOT, client, run, running
from tests.support.servers import cannot_run


def compose_config(*files, **variables):
    """The services as Compose resolves them, which needs no Docker engine."""
    for compose in (["docker-compose"], ["docker", "compose"]):
        if shutil.which(compose[0]):
            version = subprocess.run([*compose, "version"], capture_output=True, check=False)
            if version.stdout.startswith(b"Docker Compose"):  # version 1 spells it otherwise
                break
    else:
        cannot_run("Install Docker Compose 2: micromamba install -c conda-forge docker-compose")
    flags = ["--env-file=/dev/null", *(f"--file={file}" for file in files)]
    variables["POSTGRES_PASSWORD"] = ""
    outcome = run([*compose, *flags, "config", "--format=json"], ROOT, **variables)
    assert (outcome.returncode, outcome.stderr) == (0, "")
    return json.loads(outcome.stdout)["services"]


class LocalStack:
    """Runs a service as its container would, with local addresses for the containers' own.

    The command runs in ``container`` if there is one, and else from this installation.
    """

    def __init__(self, services, database_url, redis, folder, container=None):
        self._services, self._folder, self._container = services, folder, container
        self.port = free_port()
        login = "{POSTGRES_USER}:{POSTGRES_PASSWORD}@postgres:5432/{POSTGRES_DB}"
        volume = services["gateway"]["volumes"][0]["target"]
        self._local = {
            "postgresql://" + login.format(**services["postgres"]["environment"]): database_url,
            "redis://redis:6379/0": redis.url,
            volume: volume if container else str(folder / "data"),
            "0.0.0.0": "127.0.0.1",
        }

    @contextmanager
    def up(self):
        migration = self.run("migrate")
        assert migration.returncode == 0, migration.stderr
        with (
            self.running("gateway") as gateway,
            self.running("worker") as worker,
            client(self.port, lambda: gateway.poll() is None) as http,
        ):
            yield SimpleNamespace(stack=self, http=http, gateway=gateway, worker=worker)

    def run(self, name, command=None):
        return self._start(run, name, command or self._services[name]["command"])

    def healthy(self, name):
        kind, *command = self._services[name]["healthcheck"]["test"]
        assert kind == "CMD"
        return self.run(name, command).returncode == 0

    def running(self, name):
        return self._start(running, name, self._services[name]["command"])

    def _start(self, start, name, words):
        port = str(self._services["gateway"]["ports"][0]["target"])
        command = [self._local.get(word, word).replace(port, str(self.port)) for word in words]
        given = self._services[name]["environment"].items()
        settings = {key: self._local[value] for key, value in given if value is not None}
        if self._container:
            return start(self._container.command(command, settings), self._folder)
        return start(command, self._folder, **settings)
