"""The service's three programs: the gateway, a worker and the migration."""

import logging
import signal
import socket
import sys
from contextlib import ExitStack, closing, suppress

from app.settings import Settings, SetupError
from app.store import schema
from app.store.blobs import Blobs
from app.store.database import Database
from worker.poller import polling
from worker.supervisor import Supervisor


def serve(settings: Settings, host: str, port: int) -> None:
    """With no broker, also migrate and train, so that nothing else has to run."""
    import uvicorn

    from app.gateway import create_gateway

    _check_address(host, port)
    with ExitStack() as stack:
        database, blobs = _start(stack, settings)
        if settings.broker_url:
            schema.check_schema(database)
        else:
            schema.migrate(database)
            supervisor = stack.enter_context(Supervisor(settings, database, blobs))
            stack.enter_context(polling(supervisor))
        gateway = create_gateway(settings, database, blobs)
        uvicorn.run(
            gateway, host=host, port=port, workers=1, log_config=None, timeout_graceful_shutdown=10
        )


def work(settings: Settings) -> None:
    from worker.consumer import consume

    with ExitStack() as stack:
        database, blobs = _start(stack, settings)
        schema.check_schema(database)
        supervisor = stack.enter_context(Supervisor(settings, database, blobs))
        if settings.broker_url:
            sys.exit(consume(supervisor, settings.broker_url))
        with polling(supervisor):
            supervisor.stopping.wait()


def migrate(settings: Settings) -> None:
    if settings.database_url is None:
        Blobs(settings.data_dir)  # the folder of the default database
    with closing(Database(settings.database)) as database:
        schema.migrate(database)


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
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    for chatty in ("alembic", "celery.app.trace", "celery.worker.strategy"):
        logging.getLogger(chatty).setLevel(logging.WARNING)
    # SIGTERM unwinds the stack as Ctrl-C does, so that the job in hand is handed back.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    stack.enter_context(suppress(KeyboardInterrupt))
    blobs = Blobs(settings.data_dir)
    return stack.enter_context(closing(Database(settings.database))), blobs
