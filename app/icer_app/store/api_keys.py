"""The keys that ``icer keys`` manages. Only a digest of each secret is stored."""

import hashlib
import secrets
from collections.abc import Collection, Sequence

from sqlalchemy import Connection, Row, insert, inspect, select, update

from icer_app.store.clock import now
from icer_app.store.database import Database
from icer_app.store.errors import KeyNeededError
from icer_app.store.tables import api_keys
from icer_core.errors import InputError

ANONYMOUS = ""  # the owner of what is made while the service has no keys
SECRET_PATTERN = r"icer_[0-9a-f]{8}_[0-9a-f]{48}"


def digest(secret: str) -> str:
    """A secret is random and long, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode()).hexdigest()


def add_key(database: Database, owner: str) -> str:
    """The new secret, whose second part is the key's ID."""
    if not (0 < len(owner) <= 200 and owner.isprintable()) or {*owner} & {*",:* "}:
        raise InputError(
            f"The owner is {owner!r:.80}. Write a name with no space, comma, colon or *."
        )
    key_id = secrets.token_hex(4)
    secret = f"icer_{key_id}_{secrets.token_hex(24)}"
    row = {"id": key_id, "owner": owner, "digest": digest(secret), "created_at": now()}
    with database.write() as connection:
        connection.execute(insert(api_keys).values(row))
    return secret


def withdraw_key(database: Database, key_id: str) -> str:
    """Its owner. The row stays, so that a service which has had keys never opens to everyone."""
    current = api_keys.c.id == key_id, api_keys.c.withdrawn_at.is_(None)
    statement = update(api_keys).where(*current).values(withdrawn_at=now())
    with database.write() as connection:
        if (owner := connection.scalar(statement.returning(api_keys.c.owner))) is None:
            raise InputError(
                f"No key in use has the ID {key_id!r:.12}. `icer keys list` shows them."
            )
    return owner


def list_keys(database: Database) -> Sequence[Row]:
    """Also those that were withdrawn."""
    return database.rows(select(api_keys).order_by(api_keys.c.created_at))


def has_keys(database: Database) -> bool:
    """Also if all were withdrawn. The database need not be migrated."""
    with database.read() as connection:
        return inspect(connection).has_table(api_keys.name) and _ever_had_keys(connection)


def possible_callers(connection: Connection, in_settings: Collection[str]) -> list[str]:
    """The owners who can use the service: those of ``ICER_API_KEYS``, then by their first key."""
    keys = connection.execute(select(api_keys).order_by(api_keys.c.created_at)).all()
    if not (keys or in_settings):
        return [ANONYMOUS]
    current = {key.owner for key in keys if key.withdrawn_at is None}
    return [*dict.fromkeys([*in_settings, *(key.owner for key in keys if key.owner in current)])]


def check_may_add(connection: Connection, owner: str) -> None:
    """Call this under the owner's lock, so that nothing slips in after the first key's handover."""
    if owner == ANONYMOUS and _ever_had_keys(connection):
        raise KeyNeededError(
            "The service has just got its first key, and nothing was stored. Send the request "
            "again with the header Authorization: Bearer SECRET."
        )


def _ever_had_keys(connection: Connection) -> bool:
    return connection.execute(select(api_keys.c.id).limit(1)).first() is not None
