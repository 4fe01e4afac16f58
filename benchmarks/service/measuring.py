"""What the measurements share: their command line, and watching a gateway while it works."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import click
import httpx
import psutil
from sqlalchemy import func, select, text

from harness.stack import MODES, Stack
from icer_app.store.database import Database

MIB = 2**20


def in_each_mode(measure: Callable[..., bool]) -> click.Command:
    """A command that calls ``measure(mode, **flags)``, and exits with 1 if a target is missed."""
    command = click.command(measure)
    choice = click.Choice(MODES)
    command.params.append(
        click.Option(["--mode", "modes"], type=choice, multiple=True, default=MODES)
    )

    def run(modes: tuple[str, ...], **flags: Any) -> None:
        met = []
        for mode in modes:
            print(f"{mode}: {os.cpu_count()} cores, {psutil.cpu_percent(1):.0f}% busy beforehand")
            met.append(measure(mode, **flags))
        sys.exit(0 if all(met) else 1)

    command.callback = run
    return command


def verdict(met: bool, target: str) -> bool:
    print(f"  {'met' if met else 'MISSED'}: {target}", flush=True)
    return met


def size_bytes(database: Database) -> int:
    if database.url.get_backend_name() == "sqlite":
        query = text("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
        return database.rows(query)[0][0]
    return database.rows(select(func.pg_database_size(func.current_database())))[0][0]


@dataclass
class Strain:
    """The growth of the gateway's own resident memory, and how long each poll took."""

    growth_bytes: int = 0
    poll_seconds: list[float] = field(default_factory=list)


@contextmanager
def watching(stack: Stack, address: str) -> Iterator[Strain]:
    """Poll ``address`` and sample the gateway's memory for as long as the block lasts."""
    strain, done = Strain(), threading.Event()
    gateway = psutil.Process(stack.gateway.process.pid)
    before = gateway.memory_info().rss

    def sample() -> None:
        while not done.wait(0.01):
            strain.growth_bytes = max(strain.growth_bytes, gateway.memory_info().rss - before)

    def poll() -> None:
        while not done.wait(0.05):
            started = time.perf_counter()
            http.get(address).raise_for_status()
            strain.poll_seconds.append(time.perf_counter() - started)

    with (
        httpx.Client(base_url=stack.url, timeout=stack.http.timeout, trust_env=False) as http,
        ThreadPoolExecutor() as pool,
    ):
        watchers = [pool.submit(sample), pool.submit(poll)]
        try:
            yield strain
        finally:
            done.set()
        for watcher in watchers:
            watcher.result()
