"""Every error, as an RFC 9457 problem whose detail says what was found and how to fix it."""

import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from sqlalchemy.exc import OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from icer_core.errors import InputError, LimitError

log = logging.getLogger("icer.gateway")

MEDIA_TYPE = "application/problem+json"


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str


def documented(meanings: Mapping[int | str, str]) -> dict[int | str, dict[str, Any]]:
    """A route's ``responses``, from what each of its error statuses means."""
    content = {MEDIA_TYPE: {"schema": Problem.model_json_schema()}}
    return {status: {"description": text, "content": content} for status, text in meanings.items()}


def answer_errors_as_problems(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> JSONResponse:
        detail = error.detail
        if detail == HTTPStatus(error.status_code).phrase:  # the router's own 404 or 405
            detail = f"There is no {request.method} {request.scope['path']:.200}. See /docs."
        return _problem(error.status_code, detail, error.headers)

    @app.exception_handler(RequestValidationError)
    async def bad_parameter(request: Request, error: RequestValidationError) -> JSONResponse:
        faults = (f"{e['loc'][-1]} is {e['input']!r:.80}. {e['msg']}." for e in error.errors())
        return _problem(422, " ".join(faults))

    @app.exception_handler(InputError)
    async def bad_input(request: Request, error: InputError) -> JSONResponse:
        return _problem(413 if isinstance(error, LimitError) else 422, str(error))

    @app.exception_handler(ClientDisconnect)
    async def hung_up(request: Request, error: ClientDisconnect) -> JSONResponse:
        return _problem(400, "The connection closed before the whole body came. Send it again.")

    @app.exception_handler(OperationalError)
    @app.exception_handler(PoolTimeoutError)
    async def database_down(request: Request, error: Exception) -> JSONResponse:
        log.warning("The database does not answer: %s", error)
        return _problem(503, "The database does not answer. Try again.", {"Retry-After": "5"})

    @app.exception_handler(Exception)
    async def unexpected(request: Request, error: Exception) -> JSONResponse:
        return _problem(500, "The service met an unexpected error. Its log has the details.")


def _problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    problem = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail)
    return JSONResponse(problem.model_dump(), status, headers, MEDIA_TYPE)
