"""The forms that carry files, or name a stored data set. Their fields derive from the options."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Self
from uuid import UUID

from pydantic import AfterValidator, Field, WithJsonSchema, field_validator
from starlette.datastructures import FormData, UploadFile

from icer_core.errors import InputError
from icer_core.option_set import OptionSet, from_json
from icer_core.options import Options
from icer_core.reading.options import ReadOptions
from icer_core.reports.cohorts import CohortOptions

FILE_FIELDS = ("file", "labels", "annotations", "sample_map")
MAX_NAME_LENGTH, MAX_TAGS = 200, 20
_MOST_PLAN_BYTES = 2**24  # a plan has about a kilobyte for each file
REPEATABLE = ("file", "annotations", "tags")
_BINARY = {"type": "string", "format": "binary"}
_Files = Annotated[None, WithJsonSchema({"type": "array", "items": _BINARY})]
_File = Annotated[None, WithJsonSchema(_BINARY)]


def _one_line(text: str) -> str:
    if any(character < " " for character in text):
        raise ValueError("write one line of text")
    return text


Tag = Annotated[str, Field(min_length=1, max_length=100), AfterValidator(_one_line)]


class Named(OptionSet):
    name: Annotated[str, Field(max_length=MAX_NAME_LENGTH), AfterValidator(_one_line)] | None = (
        Field(None, description="Your own name for it.")
    )


class Tagged(OptionSet):
    tags: list[Tag] = Field(
        [],
        max_length=MAX_TAGS,
        description="Your own words to find it by. A form repeats the field.",
    )

    @field_validator("tags")
    @classmethod
    def _each_once(cls, tags: list[str]) -> list[str]:
        return list(dict.fromkeys(tags))


class _FilesForm(ReadOptions):
    """The files are declared for the reference and for spelling hints, and hold no value."""

    annotations: _Files = Field(None, description="Tables about the samples, such as their batch.")
    sample_map: _File = Field(None, description="A table of each sample's ID and its other names.")


class DatasetForm(Named, _FilesForm):
    file: _Files = Field(None, description="The views, in one file or several. Repeat the field.")
    labels: _File = Field(None, description="True labels, to score the result and never to fit.")


class _StartForm(Tagged, DatasetForm):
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
    batch_from: str | list[str] | None = Field(
        None,
        max_length=1000,
        description="The annotation that holds the batches, if not named as in the fit; or none.",
    )


@dataclass(frozen=True)
class Submission:
    """``files`` and the other ``fields`` hold only what was sent and is not blank."""

    files: list[tuple[str, UploadFile]]
    fields: dict[str, Any]
    name: str | None = None
    dataset_id: UUID | None = None
    model_from: UUID | None = None
    tags: Sequence[str] = ()

    @property
    def options(self) -> Options:
        return Options.parse({k: v for k, v in self.fields.items() if k in Options.model_fields})

    @property
    def cohort_options(self) -> CohortOptions:
        known = CohortOptions.model_fields
        return CohortOptions.parse({k: v for k, v in self.fields.items() if k in known})

    @property
    def reading(self) -> dict[str, Any]:
        return {k: v for k, v in self.fields.items() if k in ReadOptions.model_fields}


def parse_submission(form: FormData, kind: type[ReadOptions]) -> Submission:
    """Raise one ``InputError`` with all that is wrong in ``form``, short of the files' contents."""
    # A browser sends the inputs that were left blank.
    parts = [(f, p) for f, p in form.multi_items() if f not in kind.model_fields or not _blank(p)]
    faults = [
        _repeated(field, [part for own, part in parts if own == field])
        for field, count in Counter(field for field, _ in parts).items()
        if count > 1 and field not in REPEATABLE
    ]
    files = []
    fields: dict[str, Any] = {}
    for field, part in parts:
        takes_file = field in FILE_FIELDS and field in kind.model_fields
        if takes_file and isinstance(part, UploadFile):
            files.append((field, part))
        elif takes_file:
            faults.append(f"The field {field!r} holds text, not a file. With curl, add an @.")
        elif field == "plan" and isinstance(part, UploadFile):
            fields[field] = part.file.read(_MOST_PLAN_BYTES).decode("utf-8-sig", errors="replace")
        elif field in kind.model_fields and isinstance(part, UploadFile):
            faults.append(f"The field {field!r} holds a file. Send it as text, with no @.")
        elif field == "tags" and isinstance(part, str):
            listed = from_json(part)
            fields.setdefault(field, []).extend(listed if isinstance(listed, list) else [part])
        else:
            fields[field] = part if isinstance(part, str) else ""
    if not {"file", "dataset_id"} & {field for field, _ in parts}:
        faults.append(
            "The field 'file' is missing. Send multipart/form-data, as in: "
            "curl -F file=@data.npz (note the @)."
        )
        if kind is JobForm:
            faults.append("JSON needs the header Content-Type: application/json.")
    return _checked(kind, files, fields, faults)


def parse_json_job(given: Mapping[str, Any]) -> Submission:
    """The fields of a job's form, as a JSON object. Its data is stored already."""
    fields, faults = without_blanks(given, JobForm), []
    if fields.keys() & FILE_FIELDS or "dataset_id" not in fields:
        faults.append(
            "A JSON body needs the dataset_id of a stored data set, and takes no files. Send those "
            "as multipart/form-data, here or to POST /datasets."
        )
    fields = {name: value for name, value in fields.items() if name not in FILE_FIELDS}
    return _checked(JobForm, [], fields, faults)


def without_blanks(given: Mapping[str, Any], kind: type[OptionSet]) -> dict[str, Any]:
    """Null is blank, and a blank field takes its default. An unknown one stays, to be refused."""
    fields = {name: "" if value is None else value for name, value in given.items()}
    return {k: v for k, v in fields.items() if v != "" or k not in kind.model_fields}


def _checked(
    kind: type[ReadOptions],
    files: list[tuple[str, UploadFile]],
    fields: dict[str, Any],
    faults: list[str],
) -> Submission:
    """Whichever way the fields came. The ``faults`` found so far are raised along with theirs."""
    if kind is JobForm and "model_from" in fields:
        kind = ApplyForm
    try:
        form = kind.parse(fields)
    except InputError as error:
        faults = [*faults, str(error)]
    if faults:
        raise InputError(" ".join(faults))

    own = form.model_dump(include={"name", "dataset_id", "model_from", "tags"})
    submission = Submission(files, fields, **own)
    if submission.dataset_id and (files or sets_reading(submission.reading)):
        raise InputError(
            "dataset_id names a data set that has been read already. Send either dataset_id, or "
            "files and the options for reading them."
        )
    return submission


def sets_reading(reading: Mapping[str, Any]) -> bool:
    """``view_kinds`` is a training option too, and so may come with data that has been read."""
    return ReadOptions.parse({**reading, "view_kinds": None}) != ReadOptions()


def _repeated(field: str, parts: list[UploadFile | str]) -> str:
    names = [f"{part.filename!r:.80}" for part in parts if isinstance(part, UploadFile)]
    if field not in FILE_FIELDS or len(names) < len(parts):
        return f"The field {field!r:.80} came {len(parts)} times. Send it once."
    role = "true labels" if field == "labels" else "sample map"
    return f"{' and '.join(names[:5])} were each given as the {role}. Give one file, or merge them."


def _blank(part: UploadFile | str) -> bool:
    return not (part.filename or part.size) if isinstance(part, UploadFile) else not part
