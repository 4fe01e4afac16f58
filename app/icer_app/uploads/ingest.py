"""What runs in a helper process: an untrusted upload becomes a canonical data set."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import icer_core
from icer_app.store.errors import raising_os_errors
from icer_app.uploads.grid import naming_combination
from icer_core.data.inspection import Inspection
from icer_core.errors import InputError, LimitError
from icer_core.options import Options
from icer_core.reading.file import File
from icer_core.reading.plan import parse_plan
from icer_core.reports.cohorts import CohortOptions
from icer_core.reports.views import DatasetSummary

if TYPE_CHECKING:
    from icer_core.data.matching import Layout

# In an npz of labels, every ID takes as much room as the longest.
_MAX_ID_LENGTH = 1000


def ingest(
    files: list[File],
    reading: dict[str, Any],
    options: Options | None,
    max_bytes: int,
    out: Path,
    layout: dict[str, Any] | None = None,
) -> Inspection:
    """Read the files, see that a job with ``options`` could train, and write ``out``.

    With a model's ``layout``, they are read as its new samples.
    """
    from icer_core.data.canonical import save_dataset
    from icer_core.data.matching import Layout
    from icer_core.data.trainable import check_trainable
    from icer_core.preparation.inspection import inspect_dataset

    dataset = read_upload(files, reading, max_bytes, Layout.from_json(layout) if layout else None)
    if options is not None:
        check_trainable(dataset, options)
    with raising_os_errors():
        save_dataset(dataset, out)
    return inspect_dataset(dataset)


def read_upload(
    files: list[File], reading: dict[str, Any], max_bytes: int, fitted: "Layout | None" = None
) -> "icer_core.Dataset":
    """The samples to fit, or new ones for the model that was ``fitted``."""
    from icer_app.uploads.canonical_upload import read_canonical
    from icer_core.reading.reader import read_dataset

    if "plan" in reading:  # as JSON, so that it can name no file on this machine
        reading = reading | {"plan": parse_plan(reading["plan"])}
    try:
        if not any(file.suffix == ".safetensors" for file in files):
            # A helper that is killed tidies nothing, but the gateway erases the upload's folder.
            scratch = Path(files[0]).parent if files else None
            dataset = read_dataset(
                *files, fitted=fitted, max_bytes=max_bytes, scratch=scratch, **reading
            )
        elif len(files) == 1 and not any(x for key, x in reading.items() if key != "view_kinds"):
            dataset = read_canonical(Path(files[0]), max_bytes)
        else:
            raise InputError(
                "A safetensors file holds a whole data set. Send it with no other file and no "
                "reading option."
            )
    except LimitError as error:
        raise LimitError(f"{error} The limit is ICER_MAX_DECODED_BYTES.") from None
    if len(longest := max(dataset.sample_ids or [""], key=len)) > _MAX_ID_LENGTH:
        raise InputError(
            f"The sample ID that starts {longest[:40]!r} has {len(longest):,} characters, and at "
            f"most {_MAX_ID_LENGTH:,} can be stored. Shorten it, or choose another id_column.",
            suggest=["id_column"],
        )
    return dataset


def check_stored(canonical: Path, combinations: dict[str, Options]) -> None:
    """See that a job with each of these options could train on a stored data set."""
    from icer_core.data.canonical import load_dataset
    from icer_core.data.trainable import check_trainable

    dataset = load_dataset(canonical)
    for words, options in combinations.items():
        with naming_combination(words):
            check_trainable(dataset, options)


def check_cohort(
    canonical: Path, layout: dict[str, Any], fitted: Options, given: CohortOptions
) -> tuple[Options, DatasetSummary]:
    """See that a model can be applied to a data set. Gives the job's options, and its views."""
    from icer_core.data.canonical import load_dataset
    from icer_core.data.matching import Layout, match_views
    from icer_core.reading.reader import with_batches
    from icer_core.result.cohort import cohort_options

    model, dataset = Layout.from_json(layout), load_dataset(canonical)
    options = cohort_options(fitted, dataset, given)
    matched = match_views(with_batches(dataset, options.batch_from, model), False, model)
    return options, matched.summary()
