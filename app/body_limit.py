"""The cap on a request's size. Starlette's own answers in plain text and names no setting."""

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from icer_core.errors import LimitError


class BodyLimit:
    """Raises ``LimitError`` in the route that reads the body, before a byte too many is kept."""

    def __init__(self, app: ASGIApp, max_bytes: int) -> None:
        self._app = app
        self._max_bytes = max_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        declared = int(Headers(scope=scope).get("content-length", 0))
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            self._check(declared)
            message = await receive()
            received += len(message.get("body", b""))
            self._check(received)
            return message

        await self._app(scope, receive_within_limit, send)

    def _check(self, n_bytes: int) -> None:
        if n_bytes > self._max_bytes:
            raise LimitError(
                f"The request is larger than the limit of {self._max_bytes:,} bytes. Save the "
                "views as float32 with numpy.savez_compressed, or raise ICER_MAX_UPLOAD_BYTES."
            )
