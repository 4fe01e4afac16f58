"""The routes and their JSON types, from the OpenAPI description, which the docs name as the
full reference."""

import re

from tests.releases.surface.promises import MAY_BE, REQUIRES


def route_lines(openapi):
    for path, operations in openapi["paths"].items():
        for method, operation in operations.items():
            route = f"{method.upper()} {re.sub(r'{[^}]*}', '{id}', path)}"
            yield route
            yield from _request(openapi, route, operation)
            yield from _answers(openapi, route, operation)


def _request(openapi, route, operation):
    for given in operation.get("parameters", []):
        if given["in"] != "path":
            yield from _taken(openapi, f"{route} {given['in']} {given['name']}", given["schema"])
            if given.get("required"):
                yield f"{route}{REQUIRES}{given['name']}"
    demands = []
    for body in operation.get("requestBody", {}).get("content", {}).values():
        [schema] = _choices(openapi, body["schema"])
        for name, field in schema["properties"].items():
            yield from _taken(openapi, f"{route} field {name}", field)
        demands.append({f"{route}{REQUIRES}{name}" for name in schema.get("required", [])})
    if demands:  # a caller chooses among the kinds of body, so only what all require is demanded
        yield from set.intersection(*demands)


def _answers(openapi, route, operation):
    for status, answer in operation["responses"].items():
        for media, body in answer.get("content", {}).items():
            if status.startswith("2"):
                yield f"{route} {status} {media}"
                if media == "application/json":
                    yield from _given(openapi, f"{route} {status} $", body["schema"])
            elif media == "application/problem+json":
                yield from _given(openapi, "problem $", body["schema"])


def _taken(openapi, place, schema):
    """A line for each type and value, since a request may come to accept more of them."""
    yield place
    for choice in _choices(openapi, schema):
        if values := _values(choice):
            yield from (f"{place}={value}" for value in values)
        elif choice.get("type", "null") != "null":
            yield f"{place} takes {choice['type']}"
        if "items" in choice:  # a list is sent by repeating its name, so one value will do too
            yield from _taken(openapi, place, choice["items"])


def _given(openapi, place, schema):
    """One line for all types, since a caller is not ready for one more."""
    yield place
    choices = _choices(openapi, schema)
    types = {choice["type"] for choice in choices if "type" in choice}
    if "null" in types:
        yield f"{place}{MAY_BE}null"
    if types - {"null"}:
        yield f"{place}: {' or '.join(sorted(types - {'null'}))}"
    for choice in choices:
        yield from (f"{place}={value}" for value in _values(choice))
        for name, field in choice.get("properties", {}).items():
            yield from _given(openapi, f"{place}.{name}", field)
            if name not in choice.get("required", []) and "default" not in field:
                # Whoever is ready for no value is taken to be ready for null.
                yield from (f"{place}.{name}{MAY_BE}{state}" for state in ("absent", "null"))
        members = [choice.get("items"), choice.get("additionalProperties")]
        for member in [*members, *choice.get("prefixItems", [])]:
            if isinstance(member, dict):
                yield from _given(openapi, f"{place}[*]", member)


def _choices(openapi, schema):
    if "$ref" in schema:
        schema = openapi["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
    if "anyOf" in schema:
        return [choice for part in schema["anyOf"] for choice in _choices(openapi, part)]
    return [schema]


def _values(schema):
    if only := re.fullmatch(r"\^(\w*)\$", schema.get("pattern", "")):
        return [only[1]]
    return [schema["const"]] if "const" in schema else schema.get("enum", [])
