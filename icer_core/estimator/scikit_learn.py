"""What scikit-learn's pipelines and checks ask of ``ICER`` beyond its fit and its answers."""

from importlib import import_module
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from icer_core.errors import InputError
from icer_core.model.fitted import Model


class ScikitLearnOutput:
    """Scikit-learn's own ``set_output`` would lose the IDs in files or in a dict of frames."""

    model_: Model
    _container: str | None = None  # of ``set_output``

    def set_output(self, *, transform: str | None = None) -> Self:
        """Have ``transform`` give a ``"pandas"`` or ``"polars"`` frame, or its ``"default"``."""
        if transform not in (None, "default", "pandas", "polars"):
            raise InputError(f"transform is {transform!r:.80}. Use default, pandas or polars.")
        if transform is not None:
            self._container = transform
        return self

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the embedding's columns."""
        check_is_fitted(self, "model_")
        width = self.model_.predictor.embedder.embedding_width
        return np.array([f"z{j}" for j in range(width)], object)

    def __sklearn_clone__(self) -> Self:
        return super().__sklearn_clone__().set_output(transform=self._container)  # type: ignore[misc]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _as_output(self, embedding: np.ndarray, index: Any) -> Any:
        container = self._container or get_config()["transform_output"]
        names = self.get_feature_names_out()
        if container == "polars":
            return import_module("polars").DataFrame(embedding, [*names], orient="row")
        return pd.DataFrame(embedding, index, names) if container == "pandas" else embedding
