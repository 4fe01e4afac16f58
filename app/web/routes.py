"""The web page's own files."""

from fastapi import APIRouter, Request, Response
from starlette.staticfiles import StaticFiles

from app.web import STATIC

router = APIRouter(include_in_schema=False)

_FILES = StaticFiles(directory=STATIC)
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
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
