"""The HTTP application, put together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from app.body_limit import BodyLimit
from app.problems import answer_errors_as_problems, documented
from app.reconciler import Reconciler
from app.routes import jobs, operations, results
from app.routes.dependencies import Parts
from app.settings import Settings
from app.store.blobs import Blobs
from app.store.database import Database
from app.uploads import Uploads
from icer_core import __version__


def create_gateway(settings: Settings, database: Database, blobs: Blobs) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Parts]]:
        with Uploads(blobs, settings) as uploads, Reconciler(database, settings) as reconciler:
            yield {"parts": Parts(database, blobs, uploads, reconciler)}

    gateway = FastAPIOffline(
        title="ICER",
        summary="Clusters incomplete multi-view data and reports each view's contribution.",
        version=__version__,
        lifespan=lifespan,
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        generate_unique_id_function=lambda route: route.name,
        responses=documented({"default": "Any other error."}),
    )
    gateway.add_middleware(BodyLimit, max_bytes=settings.max_upload_bytes)
    answer_errors_as_problems(gateway)
    for resource in (jobs, results, operations):
        gateway.include_router(resource.router)
    return gateway
