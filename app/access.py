"""Who may call, and how much they may send. As middleware, it refuses before a body is read."""

import hashlib
import re
from ipaddress import ip_address

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.problems import problem
from app.settings import Settings
from icer_core.errors import LimitError

ANONYMOUS = ""
DOCS_FILES = "/docs/files"
OPEN_PATHS = {"/", "/healthz", "/readyz", "/docs", "/openapi.json"}
_OPEN_FOLDERS = (f"{DOCS_FILES}/", "/static/")


class Guard:
    """Notes the caller in ``state.owner``, or refuses the request. It also caps the body's size."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._hosts, self._max_bytes = set(settings.keyless_hosts), settings.max_upload_bytes
        # Looking up a digest takes no longer for a guess that is nearly right.
        self._owners = {_digest(secret): owner for secret, owner in settings.api_keys.items()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None
        if scope["type"] == "http":
            refusal = self._require_key(scope) if self._owners else self._refuse_other_sites(scope)
            receive = _limited(scope, receive, self._max_bytes)
        await (refusal or self._app)(scope, receive, send)

    def _require_key(self, scope: Scope) -> Response | None:
        if scope["path"] in OPEN_PATHS or scope["path"].startswith(_OPEN_FOLDERS):
            return None
        scheme, _, secret = Headers(scope=scope).get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            detail = "This service needs a key. Send the header Authorization: Bearer SECRET."
        elif (owner := self._owners.get(_digest(secret.strip()))) is None:
            detail = "The key is not one of ICER_API_KEYS. Send the secret alone, with no owner."
        else:
            scope["state"]["owner"] = owner
            return None
        return problem(401, detail, {"WWW-Authenticate": "Bearer"})

    def _refuse_other_sites(self, scope: Scope) -> Response | None:
        """With no keys, keep a web page in the user's browser from calling the service.

        Such a page either gives itself away in ``Origin``, or points a name of its own at this
        address, which then shows in ``Host``.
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
        scope["state"]["owner"] = ANONYMOUS
        return None


def _limited(scope: Scope, receive: Receive, max_bytes: int) -> Receive:
    """Raise ``LimitError`` in the route that reads the body, before a byte too many is kept.

    Starlette's own cap answers in plain text and names no setting.
    """
    declared, received = int(Headers(scope=scope).get("content-length", 0)), 0

    async def receive_within_limit() -> Message:
        nonlocal received
        if declared <= max_bytes:
            message = await receive()
            received += len(message.get("body", b""))
            if received <= max_bytes:
                return message
        raise LimitError(
            f"The request is larger than the limit of {max_bytes:,} bytes. Save the views as "
            "float32 with numpy.savez_compressed, or raise ICER_MAX_UPLOAD_BYTES."
        )

    return receive_within_limit


def is_loopback(host: str) -> bool:
    try:
        return host in ("localhost", "127.0.0.1") or ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def _digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode()).digest()
