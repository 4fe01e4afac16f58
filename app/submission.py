"""The form of ``POST /jobs``, whose training fields derive from ``Options``."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from starlette.datastructures import FormData, UploadFile

from icer_core.errors import InputError
from icer_core.options import Options

_MAX_NAME = 200


@dataclass(frozen=True)
class Submission:
    files: list[UploadFile]
    options: Options
    name: str | None


def parse_submission(form: FormData) -> Submission:
    """Raise one ``InputError`` with all that is wrong in ``form``, short of the files' contents."""
    faults = []
    files = [part for part in form.getlist("file") if isinstance(part, UploadFile)]
    if not files or len(files) < len(form.getlist("file")):
        found = "holds text, not a file" if "file" in form else "is missing"
        faults.append(
            f"The field 'file' {found}. Send multipart/form-data, as in: "
            "curl -F file=@data.npz -F n_clusters=10 (note the @)."
        )

    parts = [(field, part) for field, part in form.multi_items() if field != "file"]
    for field, count in Counter(field for field, _ in parts).items():
        if count > 1:
            faults.append(f"The field {field!r:.80} came {count} times. Send it once.")
    texts = {}
    for field, part in parts:
        known = field == "name" or field in Options.model_fields
        if known and isinstance(part, UploadFile):
            faults.append(f"The field {field!r} holds a file. Send it as text, with no @.")
        elif part != "" or not known:  # a browser sends the inputs left blank
            texts[field] = part if isinstance(part, str) else ""

    name = texts.pop("name", None)
    if name is not None and (len(name) > _MAX_NAME or any(c < " " for c in name)):
        faults.append(f"name is {name!r:.80}. Use one line of at most {_MAX_NAME} characters.")
    try:
        options = Options.parse(texts)
    except InputError as error:
        faults.append(str(error))
    if faults:
        raise InputError(" ".join(faults))
    return Submission(files, options, name)


def submission_schema() -> dict[str, Any]:
    """The form, as an OpenAPI request body."""
    options = Options.model_json_schema()
    fields = {
        "file": {
            "type": "string",
            "format": "binary",
            "description": "An npz with a matrix per view, and optionally mask, sample_ids and "
            "labels.",
        },
        "name": {
            "type": "string",
            "maxLength": _MAX_NAME,
            "default": "",
            "description": "Your own name for the job.",
        },
        **{name: _as_form_field(schema) for name, schema in options["properties"].items()},
    }
    form = {
        "type": "object",
        "properties": fields,
        "required": ["file", *options["required"]],
        "additionalProperties": False,
    }
    return {"required": True, "content": {"multipart/form-data": {"schema": form}}}


def _as_form_field(schema: dict[str, Any]) -> dict[str, Any]:
    # A blank default stops /docs from filling in a value of its own, which would beat the preset's.
    description = schema["description"]
    if schema.get("type") == "object":
        return {"type": "string", "default": "", "description": description}
    if presets := schema.get("x-presets"):
        values = ", ".join(f"{value} with preset {name}" for name, value in presets.items())
        return {
            "anyOf": [schema, {"const": ""}],
            "default": "",
            "description": f"{description} Left blank: {values}.",
        }
    return schema
