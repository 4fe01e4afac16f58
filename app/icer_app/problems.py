"""Every error, as an RFC 9457 problem whose detail says what was found and how to fix it."""

import logging
from collections.abc import Mapping, Sequence
from functools import partial
from http import HTTPStatus
from typing import Any
from uuid import UUID

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from pydantic_core import ErrorDetails
from sqlalchemy.exc import OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from structlog.contextvars import get_contextvars

from icer_app.store.errors import (
    DamageError,
    KeyNeededError,
    NotFoundError,
    QueueFullError,
    StateError,
    StorageError,
    is_disk_full,
)
from icer_core.errors import IcerError, InputError, LimitError
from icer_core.option_set import reason_for

log = logging.getLogger("icer.gateway")

MEDIA_TYPE = "application/problem+json"
_STATUSES = {
    InputError: 422,
    LimitError: 413,
    NotFoundError: 404,
    StateError: 409,
    QueueFullError: 429,
}


class UnderWayError(IcerError):
    """The answer is not ready in time. The job with this ID goes on working it out."""

    def __init__(self, job_id: UUID, detail: str) -> None:
        super().__init__(detail)
        self.job_id = job_id


class Suggestion(BaseModel, extra="allow"):
    """A reading option that may settle a problem."""

    __pydantic_extra__: dict[str, str | list[str]] = Field(init=False)

    option: str
    file: str | None = Field(None, description="To name before =, where it concerns one file.")
    values: list[str] | None = Field(None, description="Its choices, where they are known.")
    place: list[str] | None = Field(None, description="The file, and any part of it, in the plan.")


class Problem(BaseModel):
    """Every error, as in RFC 9457. `detail` says what was found, and how to fix it."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    request_id: str = Field(description="Also in the header X-Request-ID, and in the log.")
    suggestions: Sequence[Suggestion] = ()
    job_id: str | None = Field(None, description="In a 503, the job that works on the answer.")


def documented(meanings: Mapping[int | str, str]) -> dict[int | str, dict[str, Any]]:
    """A route's ``responses``, from what each of its error statuses means."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": text, "content": content} for status, text in meanings.items()}


def answer_errors_as_problems(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> JSONResponse:
        detail = error.detail
        if error.status_code in (404, 405):  # the router's, since the routes raise NotFoundError
            detail = f"There is no {request.method} {request.scope['path']:.200}. See /docs."
        return problem(error.status_code, detail, error.headers)

    @app.exception_handler(RequestValidationError)
    async def bad_parameter(request: Request, error: RequestValidationError) -> JSONResponse:
        return problem(422, " ".join(map(_in_words, error.errors())))

    for kind, status in _STATUSES.items():
        app.add_exception_handler(kind, partial(_explained, status))

    @app.exception_handler(KeyNeededError)
    async def key_needed(request: Request, error: KeyNeededError) -> JSONResponse:
        return problem(401, str(error), {"WWW-Authenticate": "Bearer"})

    @app.exception_handler(UnderWayError)
    async def under_way(request: Request, error: UnderWayError) -> JSONResponse:
        job_id = str(error.job_id)
        return problem(503, str(error), {"Location": f"/jobs/{job_id}"}, job_id=job_id)

    @app.exception_handler(ClientDisconnect)
    async def hung_up(request: Request, error: ClientDisconnect) -> JSONResponse:
        return problem(400, "The connection closed before the answer. Send the request again.")

    @app.exception_handler(OperationalError)
    @app.exception_handler(PoolTimeoutError)
    async def database_down(request: Request, error: Exception) -> JSONResponse:
        if is_disk_full(error):
            return await disk_full(request, error)
        log.warning("The database does not answer: %s", error)
        return problem(503, "The database does not answer. Try again.")

    @app.exception_handler(DamageError)
    async def damaged(request: Request, error: DamageError) -> JSONResponse:
        log.error("%s", error)
        return problem(500, str(error))

    @app.exception_handler(StorageError)
    async def storage_down(request: Request, error: StorageError) -> JSONResponse:
        log.warning("%s", error)
        return problem(503, "The object storage does not answer, or refuses. Try again.")

    @app.exception_handler(OSError)
    async def disk_full(request: Request, error: Exception) -> JSONResponse:
        if not is_disk_full(error):
            raise error
        log.error("The disk is full: %s", error)
        return problem(
            507,
            "The server's disk is full, and nothing was stored. Delete old jobs, or free space "
            "in ICER_DATA_DIR, in TMPDIR and for the database.",
        )

    @app.exception_handler(Exception)
    async def unexpected(request: Request, error: Exception) -> JSONResponse:
        return problem(500, "The service met an unexpected error. Its log has the details.")


def _in_words(fault: ErrorDetails) -> str:
    """An item of a list goes by the list's name, and not by its index."""
    name = next(part for part in reversed(fault["loc"]) if isinstance(part, str))
    return f"{name} is {fault['input']!r:.80}. {reason_for(fault)}."


async def _explained(status: int, _request: Request, error: Exception) -> JSONResponse:
    return problem(status, str(error), suggestions=getattr(error, "suggestions", ()))


def problem(
    status: int, detail: str, headers: Mapping[str, str] | None = None, **members: Any
) -> JSONResponse:
    request_id = get_contextvars().get("request_id", "")
    body = Problem(
        title=HTTPStatus(status).phrase,
        status=status,
        detail=detail,
        request_id=request_id,
        **members,
    )
    shown = body.model_dump(
        exclude=None if body.suggestions else {"suggestions"}, exclude_none=True
    )
    if status in (429, 503):
        headers = {**(headers or {}), "Retry-After": "5"}
    return JSONResponse(shown, status, headers, MEDIA_TYPE)
