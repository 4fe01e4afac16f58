"""The service's programs: the gateway, a worker, the migration and the adoption of a storage."""

import logging
import os
import resource
import signal
import socket
import sys
import threading
import time
from contextlib import ExitStack, closing, suppress

from sqlalchemy.exc import OperationalError

from icer_app.logs import configure_logging
from icer_app.settings import Settings, SetupError
from icer_app.store import installation, owners, schema
from icer_app.store.api_keys import has_keys
from icer_app.store.blobs import Blobs, FolderBlobs
from icer_app.store.database import Database
from icer_app.store.storage import open_blobs
from icer_worker.supervisor import Supervisor

log = logging.getLogger("icer.gateway")

_STOP_SECONDS = 9  # Docker kills a container after ten
_OPEN_FILES = 65_536


def serve(settings: Settings, host: str, port: int, published_on: str | None) -> None:
    """With no broker, also migrate and train, so that nothing else has to run."""
    from icer_app.gateway import Server

    is_open = _check_exposure(settings, published_on or host)
    _check_address(host, port)
    with ExitStack() as stack:
        database, blobs = _start(stack, settings)
        (schema.check_schema if settings.broker_url else schema.migrate)(database)
        installation.bind(database, blobs)
        _settle_owners(database, settings)
        if is_open:
            log.warning("With no keys, anyone who can reach the service can read and delete jobs")
        supervisor = None
        if not settings.broker_url:
            supervisor = stack.enter_context(Supervisor(settings, database, blobs))
            stack.enter_context(supervisor.polling())
        server = Server(settings, database, blobs, host, port)
        arguments = server.closing, supervisor
        threading.Thread(target=_stop_in_time, args=arguments, daemon=True).start()
        _allow_many_connections()
        server.run()


def work(settings: Settings) -> None:
    from icer_worker.consumer import consume

    with ExitStack() as stack:
        database, blobs = _start(stack, settings)
        schema.check_schema(database)
        supervisor = stack.enter_context(Supervisor(settings, database, blobs))
        with supervisor.polling():
            if settings.broker_url:
                sys.exit(consume(supervisor, settings.broker_url))
            supervisor.stopping.wait()


def migrate(settings: Settings) -> None:
    if settings.database_url is None:
        FolderBlobs(settings.data_dir)  # the folder of the default database
    with closing(Database(settings.database)) as database:
        schema.migrate(database)


def adopt(settings: Settings, sweep: bool) -> str:
    """Bind the storage to the database, and say what that means for the files."""
    blobs = open_blobs(settings)
    with closing(Database(settings.database)) as database, schema.explaining_errors(database):
        schema.migrate(database)
        n_unknown, n_missing = installation.adopt(database, blobs, sweep=sweep)
    return (
        f"The storage at {blobs.location} now belongs to the database at {database.location}.\n"
        f"Data sets and jobs that lack their files: {n_missing:,}.\n"
        f"Data sets and jobs that have files but are not in the database: {n_unknown:,}. "
        f"Their files {'will be removed by the gateway' if sweep else 'are kept'}."
    )


def _stop_in_time(closing: threading.Event, supervisor: Supervisor | None) -> None:
    """Hand the job back at once, and wait for no hung server. An exit at any point is safe."""
    closing.wait()
    if supervisor:
        supervisor.stopping.set()
    time.sleep(_STOP_SECONDS)
    log.warning("The gateway exits, with work that has not ended in %d seconds", _STOP_SECONDS)
    os._exit(0)


def _allow_many_connections() -> None:
    """The usual soft limit on open files, 1,024 or 256, would let one owner's streams take all."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        with suppress(ValueError, OSError):  # macOS has a limit of its own below the hard one
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _check_exposure(settings: Settings, address: str) -> bool:
    """Whether other machines can call with no key, which takes ``ICER_KEYLESS_HOSTS``."""
    from icer_app.access import is_loopback, serves_network

    if settings.api_keys or is_loopback(address):
        return False
    with closing(Database(settings.database)) as database, schema.explaining_errors(database):
        if not schema.is_blank(database) and has_keys(database):
            return False
    if serves_network(settings):
        return True
    raise SetupError(
        f"With no keys, anyone who can reach {address} could read and delete every job. Set "
        "ICER_API_KEYS, or run `icer keys add`. To trust the whole network, set "
        "ICER_KEYLESS_HOSTS to the host names that clients will use, other than localhost."
    )


def _settle_owners(database: Database, settings: Settings) -> None:
    """Keys in ``ICER_API_KEYS`` come and go with no command, so a start must look."""
    in_settings = settings.api_keys.values()
    try:
        if moved := owners.hand_over_keyless(database, in_settings):
            log.warning("%s", moved)
    except OperationalError as error:  # a service on a full disk must still start
        log.warning("Cannot hand over what was made with no key: %s", error.orig)
    if stranded := owners.owners_without_keys(database, in_settings):
        log.warning(
            "No key reaches the jobs and data sets of %s. `icer keys transfer` hands them on",
            ", ".join(map(repr, stranded)),
        )


def _check_address(host: str, port: int) -> None:
    """Refuse at once what uvicorn would refuse only after torch has loaded and a job is claimed."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise SetupError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. "
            "Choose another --port or --host."
        ) from None


def _start(stack: ExitStack, settings: Settings) -> tuple[Database, Blobs]:
    configure_logging(settings)
    # After a kill, multiprocessing's tracker would announce its tidying up, and not in JSON.
    filters = [os.environ.get("PYTHONWARNINGS"), "ignore:resource_tracker"]
    os.environ["PYTHONWARNINGS"] = ",".join(filter(None, filters))
    # SIGTERM unwinds the stack as Ctrl-C does, so that the job in hand is handed back.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    stack.enter_context(suppress(KeyboardInterrupt))
    blobs = open_blobs(settings)
    database = Database(settings.database, idle_seconds=max(settings.lease_seconds, 5))
    stack.enter_context(closing(database))
    stack.enter_context(schema.explaining_errors(database))
    installation.check_new_database(database, blobs)
    blobs.check_erasable()
    return database, blobs
