"""Who may call. This is middleware, so that a caller is refused before its body is read."""

import hashlib
import re
from ipaddress import ip_address

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from app.problems import problem
from app.settings import Settings

ANONYMOUS = ""
DOCS_FILES = "/docs/files"
OPEN_PATHS = {"/", "/healthz", "/readyz", "/docs", "/openapi.json"}
_OPEN_FOLDERS = (f"{DOCS_FILES}/", "/static/")


class RequireKey:
    """Notes the owner of the request's key in ``state.owner``."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        # Looking up a digest takes no longer for a guess that is nearly right.
        self._owners = {_digest(secret): owner for secret, owner in settings.api_keys.items()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> Response | None:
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


class RefuseOtherSites:
    """With no keys, keeps a web page in the user's browser from calling the service.

    Such a page either gives itself away in ``Origin``, or points a name of its own at this
    address, which then shows in ``Host``.
    """

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._hosts = set(settings.keyless_hosts)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> Response | None:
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


def is_loopback(host: str) -> bool:
    try:
        return host in ("localhost", "127.0.0.1") or ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def _digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode()).digest()
