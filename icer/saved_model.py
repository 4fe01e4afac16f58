"""A model file that answers as a ``Job`` does, so that a command can take either."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import UUID

import pandas as pd

import icer
import icer_core
from icer.result_folder import MODEL
from icer_core import InputError
from icer_core.reading.reader import read_new_samples

Paths = Sequence[Path]


class SavedModel:
    def __init__(self, path: Path) -> None:
        self._model = icer_core.ICER.load(path)

    def predict(self, files: Paths, **reading: Any) -> pd.DataFrame:
        return self._model.predict_frame(read_new_samples(*files, **reading))

    def impute(self, files: Paths, **reading: Any) -> dict[str, pd.DataFrame]:
        return self._model.impute(read_new_samples(*files, **reading))

    def embedding(self, files: Paths, **reading: Any) -> pd.DataFrame:
        dataset = read_new_samples(*files, **reading)
        return pd.DataFrame(self._model.transform(dataset), dataset.sample_ids).add_prefix("z")

    def projection(self, files: Paths, **reading: Any) -> pd.DataFrame:
        return self._model.project(read_new_samples(*files, **reading))

    def sample_contributions(self, files: Paths, **reading: Any) -> pd.DataFrame:
        return self._model.sample_contributions(read_new_samples(*files, **reading))

    def imputation_errors(self) -> pd.DataFrame:
        return pd.DataFrame(self._model.imputation_errors_).set_index("view")


@contextmanager
def find_model(name: str, url: str | None, key: str | None) -> Iterator["SavedModel | icer.Job"]:
    """``name`` is a folder of results, a model file or a job's ID."""
    path = Path(name, MODEL) if Path(name).is_dir() else Path(name)
    if path.is_file():
        yield SavedModel(path)
        return
    try:
        job_id = UUID(name)
    except ValueError:
        raise InputError(
            f"There is no file {str(path)!r}. Give a folder of results, a model file or a job's ID."
        ) from None
    with icer.Client(url, key) as client:
        yield client.job(job_id)
