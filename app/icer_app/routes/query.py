"""Refusing the query parameters that a route would silently ignore."""

from difflib import get_close_matches
from typing import Any, get_args, get_origin

from fastapi import Request, params
from fastapi.dependencies.utils import get_flat_params

from icer_app.access import OPEN_PATHS
from icer_core.errors import InputError

_MOST_FAULTS = 5


async def check_query(request: Request) -> None:
    """Every route's first dependency, so it runs after the key's check and before an upload.

    Probes and the page are let be: load balancers and links add parameters of their own.
    """
    route, query = request.scope["route"], request.query_params
    if not query or not route.include_in_schema or route.path in OPEN_PATHS:
        return
    declared = {
        field.alias: field.field_info.annotation
        for field in get_flat_params(route.dependant)
        if isinstance(field.field_info, params.Query)
    }
    unknown = [name for name in query if name not in declared]
    faults = [_explain(name, request) for name in unknown[:_MOST_FAULTS]]
    for name, annotation in declared.items():
        values = [*dict.fromkeys(query.getlist(name))]
        if len(values) > 1 and not _is_list(annotation):
            faults.append(
                f"The query parameter {name!r} takes one value, and came as {values[0]!r:.80} and "
                f"as {values[1]!r:.80}. Send it once."
            )
    if faults:
        raise InputError(" ".join(faults))


def _is_list(annotation: Any) -> bool:
    return any(get_origin(choice) is list for choice in (annotation, *get_args(annotation)))


def _explain(name: str, request: Request) -> str:
    places = _places(request)
    unknown = f"Unknown query parameter {name!r:.80}"
    spellings = {known.lower(): known for known in places}
    if close := get_close_matches(name[:80].lower(), spellings, n=1):
        nearest = spellings[close[0]]
        if places[nearest] == "query":
            return f"{unknown}: did you mean {nearest!r}?"
        return f"{unknown}: send it in the {places[nearest]}, as {nearest!r}."
    taken = ", ".join(known for known, place in places.items() if place == "query")
    rest = " Options go in the body." if "body" in places.values() else ""
    return f"{unknown}: remove it. This route takes {taken or 'none'}.{rest}"


def _places(request: Request) -> dict[str, str]:
    """Every name that the route takes, and where: body, header, path or query."""
    description = request.app.openapi()
    operation = description["paths"][request.scope["route"].path_format][request.method.lower()]
    places: dict[str, str] = {}
    for body in operation.get("requestBody", {}).get("content", {}).values():
        schema = description["components"]["schemas"][body["schema"]["$ref"].rpartition("/")[2]]
        places |= dict.fromkeys(schema["properties"], "body")
    return places | {given["name"]: given["in"] for given in operation.get("parameters", [])}
