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

from icer_app.broker import check_broker
from icer_app.metrics import Metrics
from icer_app.problems import documented
from icer_app.routes.dependencies import Gateway, Owner
from icer_app.schemas import Health, OwnerUsage, Quotas, Readiness, Usage, Worker, Workers
from icer_app.store import installation, workers
from icer_app.store.jobs import backlog
from icer_app.store.usage import read_usage
from icer_core import __version__

log = logging.getLogger("icer.gateway")
router = APIRouter(tags=["operations"])

_CHECK_SECONDS = {"database": 5, "storage": 5, "broker": 0.8}  # a probe may allow only a second


@router.get("/healthz")
async def get_health() -> Health:
    """Whether this process answers. It asks neither the database nor the broker."""
    return Health(status="ok", version=__version__)


@router.get(
    "/readyz",
    responses=documented({503: "The detail names the parts that are down."}),
    response_model_exclude_defaults=True,
)
async def get_readiness(gateway: Gateway) -> Readiness:
    """Whether the database and the storage can be used. Without the broker, jobs still run."""
    checks: dict[str, Callable[[], object]] = {
        "database": partial(backlog, gateway.database),
        "storage": gateway.blobs.check,
    }
    if gateway.celery is not None:
        checks["broker"] = partial(check_broker, gateway.celery)
    passed = await asyncio.gather(*(_passes(part, check) for part, check in checks.items()))
    down = [part for part, ok in zip(checks, passed, strict=True) if not ok]
    if {*down} <= {"broker"}:  # this needs both, and would blame the storage for the database
        is_bound = await _passes("storage", partial(_check_bound, gateway))
        down = down if is_bound else ["storage", *down]
    if {*down} - {"broker"}:
        raise HTTPException(503, f"Down: {', '.join(down)}. The gateway's log says why.")
    return Readiness(status="ok", parts=list(checks), degraded=down)


@router.get("/usage")
def get_usage(gateway: Gateway, owner: Owner) -> Usage:
    """What you store and run, beside the quotas. An operator sees every owner."""
    settings = gateway.settings
    operator = owner in settings.operators
    rows = [row._asdict() for row in read_usage(gateway.database, None if operator else owner)]
    idle = dict.fromkeys(OwnerUsage.model_fields, 0) | {"owner": owner}
    owners = rows if any(row["owner"] == owner for row in rows) else [*rows, idle]
    limits = settings.model_dump(include={*Quotas.model_fields})
    return Usage.model_validate({"operator": operator, "limits": limits, "owners": owners})


@router.get("/workers")
def list_workers(gateway: Gateway, owner: Owner) -> Workers:
    """Each worker's device, job and last heartbeat. One that has died is listed for an hour."""
    found = []
    for row in workers.list_workers(gateway.database):
        is_shown = row.owner == owner or owner in gateway.settings.operators
        job = {"busy": row.job_id is not None, "job_id": row.job_id if is_shown else None}
        found.append(Worker.model_validate(row._asdict() | job))
    return Workers(workers=found)


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(gateway: Gateway) -> PlainTextResponse:
    """For Prometheus: the queue and the jobs of all owners, and this gateway's requests."""
    text = generate_latest(Metrics(gateway.database))
    text += generate_latest(gateway.http_metrics.registry)
    return PlainTextResponse(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _check_bound(gateway: Gateway) -> None:
    with suppress(OperationalError):  # the database has a check of its own
        installation.check_bound(gateway.database, gateway.blobs)


async def _passes(part: str, check: Callable[[], object]) -> bool:
    try:
        with fail_after(_CHECK_SECONDS[part]):
            await to_thread.run_sync(check, abandon_on_cancel=True)
    except Exception as error:  # the route needs no key, so the reason goes only to the log
        log.warning("The %s is down: %r", part, error)
        return False
    return True
