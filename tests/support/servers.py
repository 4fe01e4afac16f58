"""Servers for the tests, which skip with a hint where a server's program is not installed."""

import json
import os
import shutil
import subprocess
from contextlib import closing, contextmanager, suppress

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from harness.servers import NotInstalledError, free_port, wait_for

on_sqlite = pytest.mark.parametrize("backend", ["sqlite"])  # in place of both databases


def cannot_run(reason):
    """Skip the test, or fail it in CI, which installs every program."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(str(reason))


@contextmanager
def started(kind, *arguments):
    try:
        server = kind(*arguments)
    except NotInstalledError as error:
        cannot_run(error)
    with closing(server):
        yield server


class SeaweedFS:
    """An S3 server with the bucket ``icer``. ``env`` is what a client of it needs.

    With the same secret, the access key ``reader`` may not write.
    """

    def __init__(self, folder):
        if not shutil.which("weed"):
            raise NotInstalledError("SeaweedFS", "micromamba install -c conda-forge seaweedfs")
        parts = ("master", "volume", "filer", "s3")
        ports = {f"{part}.port{kind}": free_port() for part in parts for kind in ("", ".grpc")}
        self.env = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
            "AWS_ACCESS_KEY_ID": "icer",
            "AWS_SECRET_ACCESS_KEY": "storage-secret",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "NO_PROXY": "127.0.0.1",
        }
        flags = {
            **ports,
            "dir": folder,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "s3": "true",
            "s3.config": folder / "identities.json",
            "s3.port.iceberg": 0,
            "master.telemetry": "false",
            "master.peers": "none",
            "master.volumeSizeLimitMB": 64,
            "volume.max": 50,
        }
        identities = [
            {
                "name": name,
                "credentials": [{"accessKey": name, "secretKey": "storage-secret"}],
                "actions": actions,
            }
            for name, actions in (("icer", ["Admin"]), ("reader", ["Read", "List"]))
        ]
        flags["s3.config"].write_text(json.dumps({"identities": identities}))
        self._command = ["weed", "server", *(f"-{flag}={value}" for flag, value in flags.items())]
        self._folder = folder
        self.client = boto3.client(
            "s3",
            self.env["AWS_DEFAULT_REGION"],
            endpoint_url=self.env["AWS_ENDPOINT_URL"],
            aws_access_key_id=self.env["AWS_ACCESS_KEY_ID"],
            aws_secret_access_key=self.env["AWS_SECRET_ACCESS_KEY"],
            config=Config(retries={"max_attempts": 0}, proxies={}),
        )
        self._start()

    def keys(self, prefix):
        listing = self.client.list_objects_v2(Bucket="icer", Prefix=prefix)
        return [entry["Key"] for entry in listing.get("Contents", [])]

    @contextmanager
    def stopped(self):
        self._kill()
        try:
            yield
        finally:
            self._start()

    def close(self):
        self.client.close()
        self._kill()

    def _start(self):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        env = os.environ | self.env
        self._process = subprocess.Popen(self._command, cwd=self._folder, env=env, **quiet)
        wait_for(self._takes_files, "SeaweedFS to start")

    def _kill(self):
        self._process.kill()
        self._process.wait()

    def _takes_files(self):
        assert self._process.poll() is None, "SeaweedFS stopped"
        with suppress(BotoCoreError, ClientError):
            self.client.create_bucket(Bucket="icer")
        with suppress(BotoCoreError, ClientError):
            return self.client.put_object(Bucket="icer", Key="probe", Body=b"0" * 2**16)
