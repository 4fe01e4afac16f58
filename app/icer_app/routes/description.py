"""The parts of the OpenAPI description that FastAPI cannot take from a route's signature.

It has three readers: /docs, the web page, and the generators of clients.
"""

import re
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, TypeAdapter
from pydantic.json_schema import JsonSchemaMode

from icer_app.access import OPEN_PATHS
from icer_app.problems import Problem
from icer_app.routes.downloads import FILES_TAG, MEDIA_TYPES
from icer_app.uploads.submission import FILE_FIELDS, REPEATABLE
from icer_core.options import Options

Schema = dict[str, Any]

_REFERENCE = "#/components/schemas/{model}"
_SINGLE_VALUES = ("string", "integer", "number", "boolean")
_BLANK = {"type": "string", "const": ""}


def request_body(
    form: type[BaseModel] | None = None, json: type[BaseModel] | None = None
) -> dict[str, Any]:
    """The ``requestBody`` of a route that reads its body by itself.

    /docs and generated clients send each ``default`` as if the user had chosen it, where it would
    beat a preset, a plan or a grid. So a field's real default is in ``x-default``.
    """
    content = {}
    if form:
        content["multipart/form-data"] = {"schema": _named(_as_form(_schema_of(form)))}
    if json:
        schema = _schema_of(json)
        for model in (schema, *schema.get("$defs", {}).values()):
            fields = model.get("properties", {})
            fields.update({name: _without_default(field) for name, field in fields.items()})
        content[MEDIA_TYPES["json"]] = {"schema": _named(schema)}
    return {"required": True, "content": content}


def event_stream(**events: type) -> dict[int | str, dict[str, Any]]:
    """A route's ``responses``, from the type of the data in each of its server-sent events.

    FastAPI's own class for events would describe them too, but it makes a write of each.
    """

    def event(name: str, kind: type) -> Schema:
        content = _named(_schema_of(kind, "serialization"))
        data = {"contentMediaType": MEDIA_TYPES["json"], "contentSchema": content}
        fields: Schema = {"event": {"const": name}, "id": {}, "data": data}
        properties = {key: {"type": "string"} | field for key, field in fields.items()}
        return {"type": "object", "properties": properties, "required": ["event", "data"]}

    items = {"oneOf": [event(name, kind) for name, kind in events.items()]}
    # A generator takes the whole stream for a text, and OpenAPI 3.2 for a list of its events.
    whole = {"anyOf": [{"type": "string"}, {"type": "array", "items": {}}]}
    return {200: {"content": {"text/event-stream": {"schema": whole, "itemSchema": items}}}}


def complete(description: dict[str, Any], needs_key: bool) -> dict[str, Any]:
    """Add, in place, what no route can declare. To do so again changes nothing."""
    components = description["components"]
    for node in [_named(_schema_of(Problem)), *_objects(description["paths"])]:
        components["schemas"] = node.pop("$defs", {}) | components["schemas"]
    components["schemas"] = dict(sorted(components["schemas"].items()))
    for node in _objects(components["schemas"]):
        for choice in node.get("anyOf", []):
            # In `int | Literal["auto"]`, openapi-python-client would refuse all but the constant.
            if isinstance(choice.get("const"), str):
                choice["pattern"] = f"^{re.escape(choice.pop('const'))}$"
    for path, operations in description["paths"].items():
        for operation in operations.values():
            if FILES_TAG in operation["tags"]:  # FastAPI puts JSON first, and generators take that
                content = operation["responses"]["200"]["content"]
                content[MEDIA_TYPES["json"]] = content.pop(MEDIA_TYPES["json"])
            if needs_key and path not in OPEN_PATHS:  # middleware asks for it, unseen by FastAPI
                operation["security"] = [{"key": []}]
                components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    return description


def _schema_of(kind: type, mode: JsonSchemaMode = "validation") -> Schema:
    return TypeAdapter(kind).json_schema(ref_template=_REFERENCE, mode=mode)


def _named(schema: Schema) -> Schema:
    """A reference that carries its target along, until ``complete`` moves that to its place."""
    name, others = schema["title"], schema.pop("$defs", {})
    return {"$ref": _REFERENCE.format(model=name), "$defs": others | {name: schema}}


def _objects(node: object) -> Iterator[dict[str, Any]]:
    if isinstance(node, dict):
        yield node
        node = list(node.values())
    for child in node if isinstance(node, list) else []:
        yield from _objects(child)


def _as_form(schema: Schema) -> Schema:
    fields, required = schema["properties"], schema.get("required", [])
    order = [*FILE_FIELDS, "dataset_id", "name", *required, *Options.model_fields, *fields]
    properties = {
        name: _as_form_field(name, fields[name], name in required)
        for name in sorted(fields, key=order.index)
    }
    # A stored data set stands in for the files, and model_from for n_clusters.
    needed = [] if "dataset_id" in fields else ["file"]
    return {
        "title": schema["title"],
        "type": "object",
        "properties": properties,
        "required": needed,
        "additionalProperties": False,
    }


def _as_form_field(name: str, schema: Schema, required: bool) -> Schema:
    """A blank field takes its default. Without a default of "", /docs would make up a value."""
    field = _without_default(schema)
    if required or name in FILE_FIELDS or name in REPEATABLE:
        return field
    notes = {key: x for key, x in field.items() if key == "description" or key.startswith("x-")}
    plain = {key: x for key, x in field.items() if key not in (*notes, "title")}
    choices = [x for x in _choices(plain) if x.get("type") in _SINGLE_VALUES]
    if not choices:  # a list or a mapping comes as text
        return notes | {"type": "string", "default": ""}
    if field.get("x-per-file"):  # and so does a value for some files
        choices.append({"type": "string", "pattern": "="})
    return notes | {"anyOf": [*choices, _BLANK], "default": ""}


def _choices(schema: Schema) -> list[Schema]:
    return (
        [x for part in schema["anyOf"] for x in _choices(part)] if "anyOf" in schema else [schema]
    )


def _without_default(schema: Schema) -> Schema:
    field = {key: value for key, value in schema.items() if key != "default"}
    if (default := schema.get("default")) not in (None, [], {}):
        field["x-default"] = default
        left_blank = str(default).lower() if isinstance(default, bool) else default
    elif presets := schema.get("x-presets"):
        left_blank = ", ".join(f"{value} with preset {name}" for name, value in presets.items())
    else:
        return field
    return field | {"description": f"{field.get('description', '')} Left blank: {left_blank}."}
