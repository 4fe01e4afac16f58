"""The forms that carry files. Their fields derive from the options."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Self
from uuid import UUID

from pydantic import Field, WithJsonSchema, field_validator
from starlette.datastructures import FormData, UploadFile

from icer_core.errors import InputError
from icer_core.options import Options
from icer_core.reading.options import ReadOptions
from icer_core.reports.cohorts import CohortOptions

_FILE_FIELDS = ("file", "labels", "annotations", "sample_map")
_MOST_PLAN_BYTES = 2**24  # a plan has about a kilobyte for each file
_REPEATABLE = ("file", "annotations")
_BINARY = {"type": "string", "format": "binary"}
_Files = Annotated[None, WithJsonSchema({"type": "array", "items": _BINARY})]
_File = Annotated[None, WithJsonSchema(_BINARY)]


class _FilesForm(ReadOptions):
    """The files are declared for the reference and for spelling hints, and hold no value."""

    annotations: _Files = Field(None, description="Tables about the samples, such as their batch.")
    sample_map: _File = Field(None, description="A table of each sample's ID and its other names.")


class DatasetForm(_FilesForm):
    file: _Files = Field(None, description="The views, in one file or several. Repeat the field.")
    labels: _File = Field(None, description="True labels, to score the result and never to fit.")
    name: str | None = Field(None, max_length=200, description="Your own name for it.")

    @field_validator("name")
    @classmethod
    def _one_line(cls, name: str) -> str:
        if any(character < " " for character in name):
            raise ValueError("write one line of text")
        return name


class _StartForm(DatasetForm):
    dataset_id: UUID | None = Field(None, description="A stored data set, in place of files.")
    model_from: UUID | None = Field(
        None,
        description="A job whose model is applied to these samples, with no training. It replaces "
        "n_clusters, and every training option but batch_from and the survival columns.",
    )


class JobForm(Options, _StartForm):
    """A fit."""


class ApplyForm(CohortOptions, _StartForm):
    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        if training := sorted(given.keys() & Options.model_fields.keys() - cls.model_fields.keys()):
            raise InputError(
                "model_from applies a model as it is, and trains nothing. Leave out "
                f"{', '.join(training)}."
            )
        return super().parse(given)


class SamplesForm(_FilesForm):
    file: _Files = Field(None, description="Any of the job's views. Repeat the field for several.")
    dataset_id: UUID | None = Field(None, description="A stored data set, in place of files.")
    batch_from: str | None = Field(
        None,
        max_length=1000,
        description="The annotation that holds the batches, if not named as in the fit; or none.",
    )


@dataclass(frozen=True)
class Submission:
    """``files`` and ``texts`` are by field, and hold only what was sent and is not blank."""

    files: list[tuple[str, UploadFile]]
    texts: dict[str, str]
    name: str | None
    dataset_id: UUID | None
    model_from: UUID | None = None

    @property
    def options(self) -> Options:
        return Options.parse({k: v for k, v in self.texts.items() if k in Options.model_fields})

    @property
    def cohort_options(self) -> CohortOptions:
        fields = CohortOptions.model_fields
        return CohortOptions.parse({k: v for k, v in self.texts.items() if k in fields})

    @property
    def reading(self) -> dict[str, str]:
        return {k: v for k, v in self.texts.items() if k in ReadOptions.model_fields}


def parse_submission(form: FormData, kind: type[ReadOptions]) -> Submission:
    """Raise one ``InputError`` with all that is wrong in ``form``, short of the files' contents."""
    # A browser sends the inputs that were left blank.
    parts = [(f, p) for f, p in form.multi_items() if f not in kind.model_fields or not _blank(p)]
    if kind is JobForm and any(field == "model_from" for field, _ in parts):
        kind = ApplyForm
    faults = [
        _repeated(field, [part for own, part in parts if own == field])
        for field, count in Counter(field for field, _ in parts).items()
        if count > 1 and field not in _REPEATABLE
    ]
    files, texts = [], {}
    for field, part in parts:
        takes_file = field in _FILE_FIELDS and field in kind.model_fields
        if takes_file and isinstance(part, UploadFile):
            files.append((field, part))
        elif takes_file:
            faults.append(f"The field {field!r} holds text, not a file. With curl, add an @.")
        elif field == "plan" and isinstance(part, UploadFile):
            texts[field] = part.file.read(_MOST_PLAN_BYTES).decode("utf-8-sig", errors="replace")
        elif field in kind.model_fields and isinstance(part, UploadFile):
            faults.append(f"The field {field!r} holds a file. Send it as text, with no @.")
        else:
            texts[field] = part if isinstance(part, str) else ""
    if not {"file", "dataset_id"} & {field for field, _ in parts}:
        faults.append(
            "The field 'file' is missing. Send multipart/form-data, as in: "
            "curl -F file=@data.npz (note the @)."
        )
    try:
        fields = kind.parse(texts)
    except InputError as error:
        faults.append(str(error))
    if faults:
        raise InputError(" ".join(faults))

    name, dataset_id = getattr(fields, "name", None), getattr(fields, "dataset_id", None)
    submission = Submission(files, texts, name, dataset_id, getattr(fields, "model_from", None))
    if submission.dataset_id and (files or sets_reading(submission.reading)):
        raise InputError(
            "dataset_id names a data set that has been read already. Send either dataset_id, or "
            "files and the options for reading them."
        )
    return submission


def sets_reading(reading: Mapping[str, Any]) -> bool:
    """``view_kinds`` is a training option too, and so may come with data that has been read."""
    return ReadOptions.parse({**reading, "view_kinds": None}) != ReadOptions()


def request_body(kind: type[ReadOptions]) -> dict[str, Any]:
    """The form, for OpenAPI."""
    schema = kind.model_json_schema()
    required = schema.get("required", ["file"])
    first = [*_FILE_FIELDS, "dataset_id", "name", *required]
    order = [*first, *Options.model_fields, *schema["properties"]]
    properties = {
        name: _as_form_field(schema["properties"][name], name in required)
        for name in sorted(schema["properties"], key=order.index)
    }
    form = {
        "type": "object",
        "properties": properties,
        "required": [name for name in required if name != "n_clusters"],  # not with model_from
        "additionalProperties": False,
    }
    return {"required": True, "content": {"multipart/form-data": {"schema": form}}}


def _repeated(field: str, parts: list[UploadFile | str]) -> str:
    names = [f"{part.filename!r:.80}" for part in parts if isinstance(part, UploadFile)]
    if field not in _FILE_FIELDS or len(names) < len(parts):
        return f"The field {field!r:.80} came {len(parts)} times. Send it once."
    role = "true labels" if field == "labels" else "sample map"
    return f"{' and '.join(names[:5])} were each given as the {role}. Give one file, or merge them."


def _blank(part: UploadFile | str) -> bool:
    return not (part.filename or part.size) if isinstance(part, UploadFile) else not part


def _as_form_field(schema: dict[str, Any], required: bool) -> dict[str, Any]:
    if "binary" in (schema.get("format"), schema.get("items", {}).get("format")):
        return {key: value for key, value in schema.items() if key != "default"}
    if schema.get("x-per-file"):  # in a form, a value for some files is text
        named = {"type": "string", "pattern": "="}
        choices = [c for c in schema["anyOf"] if c.get("type") != "object"]
        schema = schema | {"anyOf": [*choices, named]}
    if required or schema.get("default") is not None:
        return schema
    # A blank default stops /docs from filling in a value of its own, which would beat the preset's.
    description = schema["description"]
    if schema.get("anyOf", [schema])[0].get("type") in ("object", "array"):
        return {"type": "string", "default": "", "description": description}
    if presets := schema.get("x-presets"):
        values = ", ".join(f"{value} with preset {name}" for name, value in presets.items())
        description = f"{description} Left blank: {values}."
    choices = [choice for choice in schema.get("anyOf", [schema]) if choice.get("type") != "null"]
    field = {"anyOf": [*choices, {"const": ""}], "default": "", "description": description}
    return field | {"x-presets": presets} if presets else field
