"""Routes for those who run the service."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from anyio import fail_after, to_thread
from fastapi import APIRouter, HTTPException
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from sqlalchemy.exc import OperationalError

from app.broker import check_broker
from app.metrics import Metrics
from app.problems import documented
from app.routes.dependencies import Gateway, Owner
from app.schemas import Health, Readiness, Worker, Workers
from app.store import installation, workers
from app.store.jobs import backlog
from icer_core import __version__

log = logging.getLogger("icer.gateway")
router = APIRouter(tags=["operations"])

_CHECK_SECONDS = 5


@router.get("/healthz")
async def get_health() -> Health:
    """Whether this process answers. It asks neither the database nor the broker."""
    return Health(status="ok", version=__version__)


@router.get("/readyz", responses=documented({503: "The detail names the parts that are down."}))
async def get_readiness(gateway: Gateway) -> Readiness:
    """Whether the database, the storage and the broker, if there is one, can be used."""
    checks: dict[str, Callable[[], object]] = {
        "database": partial(backlog, gateway.database),
        "storage": partial(_check_storage, gateway),
    }
    if gateway.celery is not None:
        checks["broker"] = partial(check_broker, gateway.celery)
    passed = await asyncio.gather(*(_passes(part, check) for part, check in checks.items()))
    if down := [part for part, ok in zip(checks, passed, strict=True) if not ok]:
        raise HTTPException(503, f"Down: {', '.join(down)}. The gateway's log says why.")
    return Readiness(status="ok", parts=list(checks))


@router.get("/workers")
def list_workers(gateway: Gateway, owner: Owner) -> Workers:
    """Each worker's device, job and last heartbeat. One that has died is listed for an hour."""
    found = []
    for row in workers.list_workers(gateway.database):
        job = {"busy": row.job_id is not None, "job_id": row.job_id if row.owner == owner else None}
        found.append(Worker.model_validate(row._asdict() | job))
    return Workers(workers=found)


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(gateway: Gateway) -> PlainTextResponse:
    """Queue depth, waits, durations and failures over all owners, for Prometheus."""
    text = generate_latest(Metrics(gateway.database))
    return PlainTextResponse(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _check_storage(gateway: Gateway) -> None:
    gateway.blobs.check()
    with suppress(OperationalError):  # the database has a check of its own
        installation.check_bound(gateway.database, gateway.blobs)


async def _passes(part: str, check: Callable[[], object]) -> bool:
    try:
        with fail_after(_CHECK_SECONDS):
            await to_thread.run_sync(check, abandon_on_cancel=True)
    except Exception as error:  # the route needs no key, so the reason goes only to the log
        log.warning("The %s is down: %r", part, error)
        return False
    return True
