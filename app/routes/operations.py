"""Routes for those who run the service."""

from fastapi import APIRouter

from app.schemas import Health
from icer_core import __version__

router = APIRouter(tags=["operations"])


@router.get("/healthz")
async def get_health() -> Health:
    """Whether this process answers. It asks neither the database nor the broker."""
    return Health(status="ok", version=__version__)
