"""The HTTP application, put together."""

import asyncio
import gc
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from socket import socket

import uvicorn
from fastapi import Depends, FastAPI
from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp

from icer_app.access import DOCS_FILES, Guard
from icer_app.answers.answering import Answering
from icer_app.answers.exporting import Exporting
from icer_app.broker import celery_app
from icer_app.connections import TimedConnection
from icer_app.exchange import Exchange
from icer_app.helper_pool import INFERENCE, READING, HelperPool
from icer_app.job_reader import JobReader
from icer_app.keyring import Keyring
from icer_app.metrics import HttpMetrics
from icer_app.problems import answer_errors_as_problems, documented
from icer_app.reconciler import Reconciler
from icer_app.routes import (
    alternatives,
    analyses,
    dataset_names,
    datasets,
    edits,
    events,
    findings,
    groups,
    jobs,
    operations,
    recipes,
    results,
    samples,
    study,
    transfers,
)
from icer_app.routes.dependencies import Components
from icer_app.routes.description import complete
from icer_app.routes.downloads import file_routes
from icer_app.routes.query import check_query
from icer_app.settings import Settings
from icer_app.store.blobs import Blobs
from icer_app.store.database import Database
from icer_app.sweeper import sweeping
from icer_app.turns import Turns
from icer_app.uploads.intake import Intake
from icer_app.watcher import Watcher
from icer_app.web import routes as page
from icer_core import __version__

_GRACE_SECONDS = 5  # for the requests in hand, once the gateway begins to stop


class Server(uvicorn.Server):
    """The gateway on an address. ``closing`` is set when it begins to stop."""

    def __init__(
        self, settings: Settings, database: Database, blobs: Blobs, host: str, port: int
    ) -> None:
        self.closing = threading.Event()
        self._pools = HelperPool(settings, READING), HelperPool(settings, INFERENCE)
        config = uvicorn.Config(
            _create_gateway(settings, database, blobs, self._pools, self.closing),
            host,
            port,
            http=partial(TimedConnection, settings.client_seconds),  # type: ignore[arg-type]
            ws="none",
            workers=1,
            log_config=None,
            timeout_graceful_shutdown=_GRACE_SECONDS + 2,
        )
        super().__init__(config)

    async def startup(self, sockets: list[socket] | None = None) -> None:
        # Each batch of rows would set off a collection that walks through every loaded module.
        gc.freeze()
        await super().startup(sockets)

    async def shutdown(self, sockets: list[socket] | None = None) -> None:
        self.closing.set()  # ends the streams and the waits, which uvicorn would wait for
        later = asyncio.get_running_loop().call_later
        for pool in self._pools:
            later(_GRACE_SECONDS, pool.interrupt)
        later(_GRACE_SECONDS + 1, self._hang_up)
        await super().shutdown(sockets)

    def _hang_up(self) -> None:
        """uvicorn would answer an unfinished upload with a 500, which no client tries again."""
        for connection in [*self.server_state.connections]:
            connection.transport.abort()


def _create_gateway(
    settings: Settings,
    database: Database,
    blobs: Blobs,
    pools: tuple[HelperPool, HelperPool],
    closing: threading.Event,
) -> ASGIApp:
    keyring, http_metrics = Keyring(settings, database), HttpMetrics()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Components]]:
        celery = celery_app(settings.broker_url) if settings.broker_url else None
        with (
            Reconciler(database, celery, settings) as reconciler,
            sweeping(database, blobs, settings),
            pools[0] as readers,  # these stop first, since the threads may wait for a hung server
            pools[1] as predictors,
        ):
            components = Components(
                settings=settings,
                database=database,
                blobs=blobs,
                celery=celery,
                intake=Intake(settings, database, blobs, readers),
                answering=Answering(settings, database, blobs, predictors),
                exporting=Exporting(database, blobs, readers),
                job_reader=JobReader(database),
                watcher=Watcher(database, closing),
                turns=Turns(),
                keyring=keyring,
                reconciler=reconciler,
                http_metrics=http_metrics,
                closing=closing,
            )
            yield {"components": components}

    gateway = FastAPIOffline(
        title="ICER",
        summary="Clusters incomplete multi-view data and reports each view's contribution.",
        version=__version__,
        lifespan=lifespan,
        redoc_url=None,
        static_url=DOCS_FILES,
        swagger_ui_parameters={"validatorUrl": None},
        generate_unique_id_function=lambda route: route.name,
        responses=documented({"default": "Any other error."}),
        dependencies=[Depends(check_query)],
    )
    gateway.add_middleware(Guard, settings=settings, keyring=keyring)
    answer_errors_as_problems(gateway)
    of_jobs = jobs, edits, events, results, findings, analyses, study, alternatives, samples
    of_datasets = datasets, dataset_names, recipes
    for resource in (*of_jobs, groups, *of_datasets, operations, transfers, page):
        gateway.include_router(resource.router)
        gateway.include_router(file_routes(resource.router))
    describe = gateway.openapi
    gateway.openapi = lambda: complete(describe(), keyring.required)  # type: ignore[method-assign]
    return Exchange(gateway, settings.root_path, http_metrics)
