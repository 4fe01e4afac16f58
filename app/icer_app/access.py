"""Who may call, and how much they may send. As middleware, it refuses before a body is read."""

import asyncio
import re
import time
from contextvars import ContextVar
from dataclasses import dataclass
from ipaddress import ip_address

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from icer_app.keyring import Keyring
from icer_app.problems import problem
from icer_app.settings import Settings
from icer_app.store.api_keys import ANONYMOUS
from icer_core.errors import LimitError

DOCS_FILES = "/docs/files"
OPEN_PATHS = {"/", "/healthz", "/readyz", "/docs", "/openapi.json"}
_OPEN_FOLDERS = (f"{DOCS_FILES}/", "/static/")
_LEAST_BYTES_PER_SECOND = 5000


@dataclass(frozen=True)
class Caller:
    owner: str
    _receive: Receive

    async def hung_up(self) -> None:
        """Wait until the client has gone. The body must have been read, or be of no use."""
        while (await self._receive())["type"] != "http.disconnect":
            pass


CALLER: ContextVar[Caller] = ContextVar("caller")


class Guard:
    """Notes the caller in ``state.owner`` and ``CALLER``, or refuses the request.

    It also caps the body's size and the time that it may take.
    """

    def __init__(self, app: ASGIApp, settings: Settings, keyring: Keyring) -> None:
        self._app, self._settings, self._keyring = app, settings, keyring
        self._hosts = set(settings.keyless_hosts)
        self._is_local = not serves_network(settings)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None
        if scope["type"] == "http":
            path = scope["path"].removeprefix(scope["root_path"]) or "/"
            is_open = path in OPEN_PATHS or path.startswith(_OPEN_FOLDERS)
            # An open path must answer while the database hangs, but a first key may admit it.
            if not is_open or (not self._keyring.required and self._refuse_other_sites(scope)):
                await self._keyring.refresh()
            if not self._keyring.required:
                refusal = self._refuse_other_sites(scope)
            elif not is_open:
                refusal = await self._require_key(scope)
            CALLER.set(Caller(scope["state"].get("owner", ANONYMOUS), receive))
            receive = _limited(scope, receive, self._settings)
        await (refusal or self._app)(scope, receive, send)

    async def _require_key(self, scope: Scope) -> Response | None:
        scheme, _, secret = Headers(scope=scope).get("authorization", "").partition(" ")
        detail = "This service needs a key. Send the header Authorization: Bearer SECRET."
        if scheme.lower() == "bearer":
            if self._keyring.owner_of(secret := secret.strip()) is None:
                await self._keyring.refresh(age=0)  # it may be new
            if (owner := self._keyring.owner_of(secret)) is not None:
                scope["state"].update(owner=owner, secret=secret)
                return None
            detail = (
                "The key is not one of ICER_API_KEYS or of `icer keys`, or it was withdrawn. Send "
                "the secret alone, with no owner."
            )
        return problem(401, detail, {"WWW-Authenticate": "Bearer"})

    def _refuse_other_sites(self, scope: Scope) -> Response | None:
        """With no keys, keep a web page in the user's browser from calling the service.

        Such a page either gives itself away in ``Origin``, or points a name of its own at this
        address, which then shows in ``Host``. Also keep a proxy from opening a local service.
        """
        headers = Headers(scope=scope)
        address, origin = headers.get("host", "").lower(), headers.get("origin")
        host = re.sub(r":\d*$", "", address)
        if not (is_loopback(host) or {host, "*"} & self._hosts):
            return problem(
                403,
                f"The Host is {host!r:.80}, and with no keys the service answers only on "
                "localhost. Set ICER_API_KEYS, or add the name to ICER_KEYLESS_HOSTS.",
            )
        if origin is not None and origin.lower().partition("://")[2] != address:
            return problem(
                403,
                f"The Origin is {origin!r:.80}, and with no keys the service answers only its own "
                "pages. Set ICER_API_KEYS to call it from another.",
            )
        if self._is_local and (client := _remote_client(headers)):
            return problem(
                403,
                f"A proxy passed on this request from {client!r:.80}, and with no keys the service "
                "answers only this machine. Set ICER_API_KEYS, or add the proxy's public name to "
                "ICER_KEYLESS_HOSTS.",
            )
        scope["state"]["owner"] = ANONYMOUS
        return None


def _limited(scope: Scope, receive: Receive, settings: Settings) -> Receive:
    """Raise in the route that reads the body, before a byte too many is kept, or once it stalls.

    Starlette's own cap answers in plain text and names no setting.
    """
    headers, max_bytes, seconds = (
        Headers(scope=scope),
        settings.max_upload_bytes,
        settings.client_seconds,
    )
    declared, received, patience = int(headers.get("content-length", 0)), 0, seconds
    more = bool(declared) or "transfer-encoding" in headers

    async def receive_in_time() -> Message:
        nonlocal patience, more
        started = time.monotonic()
        try:
            async with asyncio.timeout(patience if more else None):
                message = await receive()
        except TimeoutError:
            detail = (
                f"The body came too slowly: it stopped, or fell behind {_LEAST_BYTES_PER_SECOND:,} "
                f"bytes a second, for {seconds:g} seconds. Send it again, or raise "
                "ICER_CLIENT_SECONDS."
            )
            raise HTTPException(408, detail, {"Connection": "close"}) from None
        earned = len(message.get("body", b"")) / _LEAST_BYTES_PER_SECOND
        patience = min(patience - (time.monotonic() - started) + earned, seconds)
        more = message.get("more_body", False)
        return message

    async def receive_within_limit() -> Message:
        nonlocal received
        if declared <= max_bytes:
            message = await receive_in_time()
            received += len(message.get("body", b""))
            if received <= max_bytes:
                return message
        raise LimitError(
            f"The request is larger than the limit of {max_bytes:,} bytes. Save the views as "
            "float32 with numpy.savez_compressed, or raise ICER_MAX_UPLOAD_BYTES."
        )

    return receive_within_limit


def _remote_client(headers: Headers) -> str | None:
    """The first address outside this machine for which a proxy says that it is calling."""
    named = ",".join(headers.getlist("x-forwarded-for") + headers.getlist("x-real-ip"))
    # A proxy that listens on IPv6 writes an IPv4 client with this prefix.
    clients = (client.strip().removeprefix("::ffff:") for client in named.split(","))
    return next((client for client in clients if client and not is_loopback(client)), None)


def serves_network(settings: Settings) -> bool:
    """Whether other machines may call with no key. To name only localhost does not allow that."""
    return not all(map(is_loopback, settings.keyless_hosts))


def is_loopback(host: str) -> bool:
    try:
        return host in ("localhost", "127.0.0.1") or ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False
