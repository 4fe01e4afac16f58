"""Answers that are files."""

import json
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Any, BinaryIO
from urllib.parse import quote

from fastapi import APIRouter
from fastapi.responses import Response, StreamingResponse
from fastapi.routing import APIRoute
from sqlalchemy import Row

from icer_app.problems import documented
from icer_core.export.writers import Format, Payload, text_chunks, write_payload

BINARY = "application/octet-stream"
MEDIA_TYPES = {
    "json": "application/json",
    "csv": "text/csv",
    "svg": "image/svg+xml",
    "png": "image/png",
    "pdf": "application/pdf",
    "rnk": "text/tab-separated-values",
    "parquet": "application/vnd.apache.parquet",
}
MEDIA_TYPES |= dict.fromkeys(("npz", "safetensors", "h5ad", "h5mu"), BINARY)
FILES_TAG = "files"
_TEXT, _BYTES = {"type": "string"}, {"type": "string", "format": "binary"}
_ANY_FILE = {BINARY: {"schema": _BYTES}}
NOT_SUCCEEDED = documented({409: "The job has not succeeded."})
_MAX_WARNINGS_BYTES = 2000  # by default nginx refuses an answer whose headers pass 4 kB


def other_formats(*formats: str) -> dict[int | str, dict[str, Any]]:
    """A route's ``responses``, for the formats that it has besides JSON."""
    media_types = [MEDIA_TYPES[format] for format in formats]
    content = {x: {"schema": _TEXT if x.startswith("text/") else _BYTES} for x in media_types}
    return {200: {"content": content}}


def only_formats(*formats: str) -> dict[int | str, dict[str, Any]]:
    """For a route that sends a file. A generated client takes the first type that it knows."""
    return {200: {"content": _ANY_FILE | other_formats(*formats)[200]["content"]}}


def file_routes(router: APIRouter) -> APIRouter:
    """``PATH.csv`` beside each ``PATH?format=csv`` that is JSON by default, and so on.

    A generated client reads all of a route's answers in one way, and would take a CSV for JSON.
    """
    files = APIRouter(tags=[FILES_TAG])
    for route in router.routes:
        assert isinstance(route, APIRoute)
        formats = route.responses.get(200, {}).get("content", {})
        if route.response_model and MEDIA_TYPES["csv"] in formats:
            files.add_api_route(
                f"{route.path}.{{format}}",
                route.endpoint,
                methods=route.methods,
                name=f"{route.name}_file",
                description=f"`{route.path}` as a file.",
                response_model=route.response_model,
                responses=route.responses | {200: {"content": _ANY_FILE | formats}},
                openapi_extra=route.openapi_extra,
                dependencies=route.dependencies,
                route_class_override=type(route),
            )
    return files


def attachment(job: Row, name: str, format: str) -> dict[str, str]:
    """The headers under which a browser saves the answer. JSON it shows."""
    return {} if format == "json" else disposition("attachment", job, name, format)


def disposition(kind: str, job: Row, name: str, format: str) -> dict[str, str]:
    """The job's name goes in front of the file's."""
    words = _only_words(job.name or "")
    whole = f"{words}-{_only_words(name)}-{job.id}.{format}".lstrip("-")
    text = f'{kind}; filename="{whole.encode("ascii", "ignore").decode().lstrip("-")}"'
    encoded = "" if whole.isascii() else f"; filename*=UTF-8''{quote(whole)}"
    return {"Content-Disposition": text + encoded}


def send_csv(text: str, job: Row, name: str, warnings: Sequence[str] = ()) -> Response:
    headers = attachment(job, name, "csv") | warnings_header(warnings)
    return Response(text, headers=headers, media_type=MEDIA_TYPES["csv"])


def send_file(
    file: BinaryIO, job: Row, name: str, format: str, warnings: Sequence[str] = ()
) -> StreamingResponse:
    def blocks() -> Iterator[bytes]:
        with file:
            while block := file.read(2**20):
                yield block

    length = {"Content-Length": str(os.fstat(file.fileno()).st_size)}
    headers = attachment(job, name, format) | length | warnings_header(warnings)
    return StreamingResponse(blocks(), headers=headers, media_type=MEDIA_TYPES[format])


def warnings_header(warnings: Sequence[str]) -> dict[str, str]:
    """For a format that has no place for them. As JSON in ASCII, no name can end the header."""
    shown = list(warnings)
    text = json.dumps(shown)
    while len(text) > _MAX_WARNINGS_BYTES:
        shown.pop()
        more = f"{len(warnings) - len(shown)} more warning(s) are in the answer with format=json."
        text = json.dumps([*shown, more])
    return {"X-Warnings": text} if warnings else {}


def send_payload(payload: Payload, job: Row, name: str, format: Format) -> StreamingResponse:
    """JSON and CSV go out as they are written. An npz needs a file that it can seek in."""
    if format != "npz":
        chunks, headers = text_chunks(payload, format), attachment(job, name, format)
        return StreamingResponse(chunks, headers=headers, media_type=MEDIA_TYPES[format])
    with ExitStack() as on_error:
        file = on_error.enter_context(tempfile.TemporaryFile())
        write_payload(payload, format, file)
        file.seek(0)
        on_error.pop_all()
    return send_file(file, job, name, format)


def _only_words(text: str) -> str:
    """Its first letters and digits, since a user may have written it."""
    return re.sub(r"\W+", "-", text)[:60].strip("-")
