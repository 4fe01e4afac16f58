"""The stored form of a model: its fields as JSON, with each array as a tensor beside that.

A value that JSON lacks is written as ``{"$": kind, "of": ...}``. An object of one of the
``STORED_CLASSES`` is written once, under ``objects``, however many parts of the model share it.
Loading builds no other class, and runs no code from the file.

To store more, add a field, and list its class here if that is new. Once a release has written a
field, its name is part of the format: a new one then needs a default, which older files get.

The version also stands for what the file does not hold: the networks' layers and temperatures, and
each kind's transform. A change to those needs a new version, and code in ``older_models.py``.
"""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
import torch
from pydantic import BaseModel

from icer_core.model.container import VERSION, Contents, reading_contents, write_contents
from icer_core.model.fitted import Model
from icer_core.model.older_models import read_older_model
from icer_core.model.predicting.edited import EditedPredictor, Split
from icer_core.model.predicting.imputation import ViewImputer
from icer_core.model.predicting.novelty import Novelty, ViewRange
from icer_core.model.predicting.predictor import Predictor, network_from
from icer_core.model.predicting.projection import Map, MapSpace, Projection
from icer_core.model.view_choice import ViewChoice
from icer_core.network.networks import DefaultNetwork, Network, PaperNetwork, StackedMLP
from icer_core.options import Options
from icer_core.preparation.batches import Batches
from icer_core.preparation.batches.covariates import CovariateScale
from icer_core.preparation.depth import Depth
from icer_core.preparation.effects import BatchEffects
from icer_core.preparation.gaps import Limit
from icer_core.preparation.reduction import Preparation
from icer_core.preparation.units import Units
from icer_core.search.mixture import ViewDensity

# By their names in the file. Each is a dataclass, a named tuple, a pydantic model or a network.
STORED_CLASSES: dict[str, type] = {
    "options": Options,
    "preparation": Preparation,
    "units": Units,
    "depth": Depth,
    "limit": Limit,
    "batches": Batches,
    "batch_effects": BatchEffects,
    "covariate_scale": CovariateScale,
    "predictor": Predictor,
    "edited_predictor": EditedPredictor,
    "split": Split,
    "view_choice": ViewChoice,
    "default_network": DefaultNetwork,
    "paper_network": PaperNetwork,
    "encoder": StackedMLP,
    "density": ViewDensity,
    "imputer": ViewImputer,
    "map": Map,
    "map_space": MapSpace,
    "projection": Projection,
    "novelty": Novelty,
    "view_range": ViewRange,
}
_NAMES = {kind: name for name, kind in STORED_CLASSES.items()}


def save_model(model: Model, path: str | PathLike[str]) -> None:
    # Until a map is drawn it holds samples, and the file must not.
    drawn = replace(model, map=Map(model.map.space, model.map.projection))
    writer = _Writer()
    text = writer.encode(_fields_of(drawn))
    write_contents(Contents(VERSION, text | {"objects": writer.objects}, writer.tensors), path)


def load_model(path: str | PathLike[str]) -> Model:
    with reading_contents(path) as (version, text, tensors):
        if version != VERSION:
            return read_older_model(text | tensors)
        reader = _Reader(text.pop("objects"), tensors)
        return Model(**reader.decode(text))


class _Writer:
    """``objects`` lists each object after those that it holds."""

    def __init__(self) -> None:
        self.objects: list[dict[str, Any]] = []
        self.tensors: dict[str, np.ndarray] = {}
        self._numbers: dict[int, int] = {}

    def encode(self, value: Any) -> Any:
        if type(value) in _NAMES:
            return {"$": "object", "of": self._number(value)}
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, np.ndarray | torch.Tensor):
            self.tensors[name := str(len(self.tensors))] = np.asarray(value)
            return {"$": "array" if isinstance(value, np.ndarray) else "tensor", "of": name}
        if isinstance(value, list):
            return [self.encode(x) for x in value]
        if type(value) is tuple:
            return {"$": "tuple", "of": [self.encode(x) for x in value]}
        if not isinstance(value, Mapping):
            raise TypeError(f"{type(value).__name__} is not among the STORED_CLASSES.")
        if all(isinstance(key, str) and key != "$" for key in value):
            return {key: self.encode(x) for key, x in value.items()}
        return {"$": "pairs", "of": [self.encode([*pair]) for pair in value.items()]}

    def _number(self, value: Any) -> int:
        if id(value) not in self._numbers:
            entry = {"class": _NAMES[type(value)], "fields": self.encode(_fields_of(value))}
            self._numbers[id(value)] = len(self.objects)
            self.objects.append(entry)
        return self._numbers[id(value)]


class _Reader:
    def __init__(self, objects: list[dict[str, Any]], tensors: dict[str, np.ndarray]) -> None:
        self._tensors = tensors
        self._objects: list[Any] = []
        for entry in objects:
            given = self.decode(entry["fields"])
            self._objects.append(_built(STORED_CLASSES[entry["class"]], given))

    def decode(self, value: Any) -> Any:
        match value:
            case {"$": "object", "of": number}:
                return self._objects[number]
            case {"$": "array", "of": name}:
                return self._tensors[name]
            case {"$": "tensor", "of": name}:
                return torch.tensor(self._tensors[name])
            case {"$": "tuple", "of": items}:
                return tuple(self.decode(items))
            case {"$": "pairs", "of": pairs}:
                return dict(self.decode(pairs))
            case dict():
                return {key: self.decode(x) for key, x in value.items()}
            case list():
                return [self.decode(x) for x in value]
        return value


def _fields_of(value: Any) -> dict[str, Any]:
    if isinstance(value, Network):  # without its decoder, which only training uses
        own = {name: x for name, x in value.state_dict().items() if "." not in name}
        return own | {"encoder": value.encoder}
    if isinstance(value, StackedMLP):
        return value.state_dict()
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return value._asdict()


def _built(kind: type, given: dict[str, Any]) -> Any:
    if issubclass(kind, Network):
        encoder = given.pop("encoder")
        network = network_from(kind, given | encoder.state_dict(prefix="encoder."))
        network.encoder = encoder  # which the resolutions share
        return network
    if kind is StackedMLP:
        weights = [x for name, x in given.items() if name.startswith("weights.")]
        sizes = [weights[0].shape[1], *(x.shape[2] for x in weights)]
        encoder = StackedMLP(len(weights[0]), sizes, np.random.default_rng(0))
        encoder.load_state_dict(given)
        return encoder
    return kind(**given)
