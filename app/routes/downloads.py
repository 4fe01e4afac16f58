"""Answers that are files."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, BinaryIO
from urllib.parse import quote

from fastapi.responses import Response, StreamingResponse
from sqlalchemy import Row

from app.problems import documented
from icer_core.export.writers import Format, Payload, text_chunks, write_payload

BINARY = "application/octet-stream"
MEDIA_TYPES = {
    "json": "application/json",
    "csv": "text/csv",
    "svg": "image/svg+xml",
    "png": "image/png",
    "pdf": "application/pdf",
}
MEDIA_TYPES |= dict.fromkeys(("npz", "safetensors", "h5ad", "h5mu"), BINARY)
NOT_SUCCEEDED = documented({409: "The job has not succeeded."})


def other_formats(*formats: str) -> dict[int | str, dict[str, Any]]:
    """A route's ``responses``, for the formats that it has besides JSON."""
    return {200: {"content": {MEDIA_TYPES[format]: {} for format in formats}}}


def attachment(job: Row, name: str, format: str) -> dict[str, str]:
    """The headers under which a browser saves the answer. JSON it shows."""
    return {} if format == "json" else disposition("attachment", job, name, format)


def disposition(kind: str, job: Row, name: str, format: str) -> dict[str, str]:
    """Only the letters and digits of the job's name go in front of the file's."""
    words = re.sub(r"\W+", "-", job.name or "")[:60].strip("-")
    whole = f"{words}-{name}-{job.id}.{format}".lstrip("-")
    text = f'{kind}; filename="{whole.encode("ascii", "ignore").decode().lstrip("-")}"'
    encoded = "" if whole.isascii() else f"; filename*=UTF-8''{quote(whole)}"
    return {"Content-Disposition": text + encoded}


def send_csv(text: str, job: Row, name: str) -> Response:
    return Response(text, headers=attachment(job, name, "csv"), media_type=MEDIA_TYPES["csv"])


def send_file(file: BinaryIO, job: Row, name: str, format: str) -> StreamingResponse:
    def blocks() -> Iterator[bytes]:
        with file:
            while block := file.read(2**20):
                yield block

    length = {"Content-Length": str(os.fstat(file.fileno()).st_size)}
    headers = attachment(job, name, format) | length
    return StreamingResponse(blocks(), headers=headers, media_type=MEDIA_TYPES[format])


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
