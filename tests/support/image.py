"""The Dockerfile built and run by buildah, which needs no Docker engine and no registry."""

import ast
import os
import re
import shutil
import ssl
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tests.support.programs import ROOT
from tests.support.servers import cannot_run

_STORE = ROOT / "build" / "images"
_BUILDAH = ["buildah", "--storage-driver=vfs", f"--root={_STORE}/root", f"--runroot={_STORE}/run"]
_DEBIAN = "trixie"
_PREFIX = "/opt/conda"
_PIP_KEYS = ("index-url", "extra-index-url", "proxy", "trusted-host", "cert")


class Container(NamedTuple):
    name: str

    def command(self, words, settings):
        """What runs ``words`` in it, as the image's user and on the host's network."""
        variables = [f"--env={key}={value}" for key, value in settings.items()]
        return [*_BUILDAH, "run", "--isolation=chroot", *variables, self.name, "--", *words]


@contextmanager
def built_container(folder):
    """A container of the Dockerfile's image. Afterwards only the base is left."""
    if os.geteuid() != 0 or not all(map(shutil.which, ("buildah", "debootstrap", "micromamba"))):
        cannot_run("Building the image takes root, buildah, debootstrap and micromamba.")
    base, image = _base(), "localhost/icer"
    bases = [f"--build-arg={name}={base}" for name in ("BASE", "BUILDER_BASE")]
    flags = ["--isolation=chroot", "--pull-never", "--no-cache", "--force-rm", f"--tag={image}"]
    subprocess.run([*_BUILDAH, "build", *flags, *bases, *_host_mounts(folder), ROOT], check=True)
    try:
        with _container_of(image) as container:
            yield container
    finally:
        _buildah("rmi", image)


def _base():
    """A stand-in for python:slim: Debian, with conda-forge's build of the Dockerfile's Python.

    It also has the Dockerfile's torch, so that the build does not ask PyTorch's index for it.
    """
    dockerfile = (ROOT / "Dockerfile").read_text()
    [python] = re.findall(r"^ARG BASE=python:([\d.]+)", dockerfile, re.MULTILINE)
    [torch] = re.findall(r"^ARG TORCH_VERSION=(.+)", dockerfile, re.MULTILINE)
    name = f"localhost/base:{_DEBIAN}-python{python}-torch{torch}"
    if name in _buildah("images", "--format={{.Name}}:{{.Tag}}").split():
        return name
    with _container_of("scratch") as container:
        root = _buildah("mount", container.name)
        mirror = os.environ.get("DEBIAN_MIRROR", "http://deb.debian.org/debian")
        subprocess.run(["debootstrap", "--variant=minbase", _DEBIAN, root, mirror], check=True)
        place = [f"--prefix={root}{_PREFIX}", f"--relocate-prefix={_PREFIX}", "--always-copy"]
        channel = ["--override-channels", "--channel=conda-forge"]
        packages = [f"python={python}", "pip", f"pytorch={torch}=cpu_generic*"]
        subprocess.run(["micromamba", "create", "--yes", *place, *channel, *packages], check=True)
        _buildah("config", f"--env=PATH={_PREFIX}/bin:/usr/sbin:/usr/bin", container.name)
        _buildah("commit", container.name, name)
    return name


def _host_mounts(folder):
    """Flags that lend the build the host's ways to its packages. A mount is no part of an image."""
    listed = _output(sys.executable, "-m", "pip", "config", "list").splitlines()
    pip = {}
    for line in sorted(listed, key=lambda line: line.startswith(":env:")):  # which wins, so last
        name, _, value = line.partition("=")
        if (key := name.rpartition(".")[2]) in _PIP_KEYS:
            pip[key] = " ".join(ast.literal_eval(value).split())
    certificates = Path(pip.get("cert") or ssl.get_default_verify_paths().cafile)
    pip["cert"] = "/run/certificates.pem"
    apt = _output("apt-config", "dump", "--no-empty", "Acquire::http", "Acquire::https")
    texts = {
        "/etc/pip.conf": "\n".join(["[global]", *(f"{k} = {v}" for k, v in pip.items())]),
        "/etc/apt/apt.conf.d/99host": f'{apt}\nAcquire::https::CaInfo "{pip["cert"]}";\n',
        pip["cert"]: certificates.read_text(),
    }
    flags = []
    for target, text in texts.items():
        source = folder / Path(target).name
        source.write_text(text)
        flags.append(f"--volume={source}:{target}:ro")
    return flags


@contextmanager
def _container_of(image):
    container = Container(_buildah("from", "--pull-never", image))
    try:
        yield container
    finally:
        _buildah("rm", container.name)


def _buildah(*arguments):
    return _output(*_BUILDAH, *arguments)


def _output(*command):
    return subprocess.check_output(command, text=True).strip()
