"""Labels from a signature's own classifier, which needs only its panel's values and no model."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

import pandas as pd
from pydantic import TypeAdapter, ValidationError

from icer_core.data.validation import name_views
from icer_core.errors import InputError
from icer_core.evidence.features.panel import label_by_signature
from icer_core.export.declarations import LABELS, Names
from icer_core.export.frames import as_frames
from icer_core.inputs import as_dataset
from icer_core.reading.file import as_paths
from icer_core.reading.reader import read_dataset
from icer_core.reports.features import Signature


def predict_by_signature(
    signature: Any, data: Any, mask: Any, reading: Mapping[str, Any], names: Names
) -> pd.DataFrame:
    """``names`` has an entry for each cluster of the result that the signature is of."""
    try:
        signature = TypeAdapter(Signature).validate_python(signature)
    except ValidationError:
        raise InputError(
            "That is no signature. Give what signature() returns, or the .json file of "
            "icer signature --out."
        ) from None
    if names and max(signature["rule"]["clusters"]) >= len(names):
        raise InputError("The signature is of another result, which has more clusters.")
    if as_paths(data) and mask is None:
        options = {name: value for name, value in reading.items() if name != "batch_from"}
        kinds = options.pop("view_kinds", None) or _mixed_file(signature, as_paths(data))
        dataset = read_dataset(*as_paths(data), view_kinds=kinds, **options)
    else:
        dataset = as_dataset(data, mask, **{"view_kinds": _mixed_frames(data), **reading})
    labels, confidence = label_by_signature(signature, dataset)
    members = {"labels": labels, "confidence": confidence, "cluster_names": names}
    return as_frames(LABELS, dataset.sample_ids, **members)


def _mixed_file(signature: Signature, paths: Sequence[Any]) -> dict[str, str]:
    """A panel with a feature ``column=level`` is of a table of numbers and categories."""
    view, has_levels = signature["view"], any("=" in name for name in signature["features"])
    stems = [PurePath(str(path).removesuffix(".gz")).stem for path in paths]
    return {view: "mixed"} if has_levels and view in stems else {}


def _mixed_frames(data: Any) -> dict[str, str]:
    """No model says which views are mixed, so it is those with a column that is not of numbers."""
    views = data.values() if isinstance(data, Mapping) else data
    if not isinstance(data, Mapping | list | tuple) or not any(map(_has_categories, views)):
        return {}
    return {name: "mixed" for name, view in name_views(data).items() if _has_categories(view)}


def _has_categories(view: Any) -> bool:
    return isinstance(view, pd.DataFrame) and any(x.kind not in "biuf" for x in view.dtypes)
