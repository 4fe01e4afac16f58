"""Labels from a signature's own classifier, which needs only its panel's values and no model."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from pydantic import TypeAdapter, ValidationError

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
        dataset = read_dataset(*as_paths(data), **options)
    else:
        dataset = as_dataset(data, mask, **reading)
    labels, confidence = label_by_signature(signature, dataset)
    members = {"labels": labels, "confidence": confidence, "cluster_names": names}
    return as_frames(LABELS, dataset.sample_ids, **members)
