"""Handing one owner's jobs and data sets to another."""

import logging
from typing import Annotated

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, ConfigDict, Field

from icer_app.problems import documented
from icer_app.routes.dependencies import Gateway, Owner
from icer_app.store.owners import Transfer, transfer

log = logging.getLogger("icer.gateway")
router = APIRouter(tags=["operations"])

_Name = Annotated[str, Field(pattern=r"^[^\x00]*$")]  # Postgres takes no NUL in text


class TransferRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    source: _Name = Field(description="The present owner, as GET /usage names it.")
    target: _Name = Field(description="The new owner, who must have a key.")


@router.post(
    "/transfers",
    responses=documented(
        {
            403: "Only an operator may do this.",
            422: "The source has nothing, or the target has no key.",
        }
    ),
)
def transfer_jobs(body: TransferRequest, gateway: Gateway, caller: Owner) -> Transfer:
    """Hand all of an owner's jobs and data sets to another. Running jobs go on."""
    settings = gateway.settings
    if caller not in settings.operators:
        raise HTTPException(403, "Only those named in ICER_OPERATORS may hand over jobs.")
    moved = transfer(gateway.database, body.source, body.target, settings.api_keys.values())
    log.warning("%s", moved, extra={"operator": caller})
    return moved
