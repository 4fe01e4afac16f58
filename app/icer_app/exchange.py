"""What happens around every request: its ID, its metrics, HEAD, and a proxy's path prefix."""

import re
import time
from uuid import uuid4

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from structlog.contextvars import bind_contextvars, clear_contextvars

from icer_app.metrics import HttpMetrics
from icer_app.settings import PATH_PREFIX

_REQUEST_ID = re.compile(r"[\w.:=-]{1,100}", re.ASCII)


class Exchange:
    """It lies outside the application, and so also sees the answer to an unexpected error."""

    def __init__(self, app: ASGIApp, root_path: str, metrics: HttpMetrics) -> None:
        self._app, self._root_path, self._metrics = app, root_path, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        headers, started, method = Headers(scope=scope), time.monotonic(), scope["method"]
        given = headers.get("x-request-id", "")
        request_id = given if _REQUEST_ID.fullmatch(given) else uuid4().hex
        clear_contextvars()
        bind_contextvars(request_id=request_id)

        forwarded = headers.get("x-forwarded-prefix", "").rstrip("/")
        prefix = self._root_path or (forwarded if PATH_PREFIX.fullmatch(forwarded) else "")
        path = scope["path"]
        if not f"{path}/".startswith(f"{prefix}/"):  # the proxy has taken it off
            path = prefix + path
        scope = {**scope, "method": "GET" if method == "HEAD" else method}
        scope.update(root_path=prefix, path=path)

        async def answer(message: Message) -> None:
            if message["type"] != "http.response.start":
                return None if method == "HEAD" else await send(message)
            own = MutableHeaders(scope=message)
            own["X-Request-ID"] = request_id
            if own.get("location", "").startswith("/"):
                own["Location"] = prefix + own["location"]
            route = getattr(scope.get("route"), "path", None)
            self._metrics.record(method, route, message["status"], time.monotonic() - started)
            await send(message)
            if method == "HEAD":  # which also ends a stream
                await send({"type": "http.response.body"})
            return None

        await self._app(scope, receive, answer)
