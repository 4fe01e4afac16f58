"""The web page's own files."""

import base64
import hashlib
from pathlib import Path

from fastapi import APIRouter, Request, Response
from starlette.staticfiles import StaticFiles

from icer_core import export

router = APIRouter(include_in_schema=False)

_STATIC = Path(__file__).with_name("static")
_FILES = StaticFiles(directory=_STATIC)
_FILES.all_directories.append(Path(export.__file__).with_name("assets"))


def _import_map_hash() -> str:
    """Browsers take an import map only inline, so the policy must admit it by its hash."""
    page = (_STATIC / "index.html").read_bytes()
    import_map = page.partition(b'<script type="importmap">')[2].partition(b"</script>")[0]
    return f"'sha256-{base64.b64encode(hashlib.sha256(import_map).digest()).decode()}'"


_HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; script-src 'self' {_import_map_hash()}; style-src 'self'; "
        "img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",  # so that an upgrade never mixes old scripts with new
}


@router.get("/")
async def get_page(request: Request) -> Response:
    return await get_page_file("index.html", request)


@router.get("/static/{path:path}")
async def get_page_file(path: str, request: Request) -> Response:
    response = await _FILES.get_response(path, request.scope)
    response.headers.update(_HEADERS)
    return response
