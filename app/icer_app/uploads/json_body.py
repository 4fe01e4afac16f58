"""A request's body as one JSON object, with nothing in it that a parser would quietly change."""

import json
from typing import Any, NoReturn

from starlette.requests import Request

from icer_core.errors import InputError, LimitError
from icer_core.option_set import without_repeats

_MAX_BYTES = 2**22  # twice the longest names of 1,000 clusters, in JSON's longest escapes


def is_json(request: Request) -> bool:
    media_type = request.headers.get("content-type", "").partition(";")[0]
    return media_type.strip().lower() == "application/json"


async def read_json_object(request: Request, example: str) -> dict[str, Any]:
    body = bytearray()
    async for block in request.stream():
        body += block
        if len(body) > _MAX_BYTES:
            raise LimitError(f"A JSON body has at most {_MAX_BYTES:,} bytes, as in {example}.")
    try:
        fields = json.loads(body, object_pairs_hook=without_repeats, parse_constant=_refuse)
        json.dumps(fields, ensure_ascii=False).encode()  # no database takes half a character
    except InputError:
        raise
    except json.JSONDecodeError as error:
        fault = f" ({error})"
    except UnicodeError:
        fault = " (its text is not valid Unicode)"
    except (ValueError, RecursionError):
        fault = " (a number is too long, or the nesting too deep)"
    else:
        if isinstance(fields, dict):
            return fields
        fault = ""
    raise InputError(f"The body is not a JSON object{fault}. Send one such as {example}.")


def _refuse(constant: str) -> NoReturn:
    raise InputError(f"The body holds {constant}, which JSON does not allow. Send a number.")
