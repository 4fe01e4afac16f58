"""The owner of each secret, from ``ICER_API_KEYS`` and from the database."""

import asyncio
import time

from sqlalchemy.exc import SQLAlchemyError
from starlette.concurrency import run_in_threadpool

from icer_app.settings import Settings
from icer_app.store.api_keys import digest, list_keys
from icer_app.store.database import Database

_FRESH_SECONDS = 1


class Keyring:
    """``required`` is whether there are keys, or ever were in the database."""

    def __init__(self, settings: Settings, database: Database) -> None:
        self._database, self._turn = database, asyncio.Lock()
        # Looking up a digest takes no longer for a guess that is nearly right.
        self._fixed = {digest(secret): owner for secret, owner in settings.api_keys.items()}
        self._read_at, self.required = 0.0, bool(self._fixed)
        self._load()

    def owner_of(self, secret: str) -> str | None:
        return self._owners.get(digest(secret))

    async def refresh(self, age: float = _FRESH_SECONDS) -> None:
        """Unless they were read within ``age``. In an outage, the keys stay as they were."""
        since = time.monotonic() - age
        if self._read_at < since:
            async with self._turn:
                if self._read_at < since:
                    try:
                        await run_in_threadpool(self._load)
                    except SQLAlchemyError:
                        self._read_at = time.monotonic()

    def _load(self) -> None:
        started, rows = time.monotonic(), list_keys(self._database)
        stored = {row.digest: row.owner for row in rows if row.withdrawn_at is None}
        self._owners = stored | self._fixed
        self.required |= bool(rows)  # also if an older database is restored meanwhile
        self._read_at = started
