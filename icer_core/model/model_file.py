"""The stored form of a model: one versioned safetensors file.

Arrays are tensors under dotted names, and everything else is JSON in the tensor ``text``. The
version also stands for what the file does not hold: the networks' layers and temperatures, and each
kind's transform. A change to those needs a new version, and code that still reads this one.

Version 2 has the tensors' SHA-256 in its header.
It adds ``used``, the views that the network and the densities know. In version 1 they know
all views, and one that the fit left out has a ``trust`` of 0.001. It also adds ``sharpness``,
``space``, ``range``, ``limit``, ``batches``, each preparation's ``unit_rows``, and the entries of
``_SINCE_2``.

Version 3 adds the ``embedder`` and ``pooling``, and has no ``sizes``. It leaves out the decoders,
which only training uses.

An older model is saved again without the parts that only a fit can give.
"""

import hashlib
import json
from dataclasses import fields
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from icer_core.errors import InputError
from icer_core.model.fitted import Model
from icer_core.model.predicting.imputation import ViewImputer
from icer_core.model.predicting.novelty import Novelty, ViewRange
from icer_core.model.predicting.predictor import Predictor
from icer_core.model.predicting.projection import Map, MapSpace, Projection
from icer_core.network.networks import NETWORKS, Network
from icer_core.options import Options
from icer_core.preparation.batches import Batches
from icer_core.preparation.reduction import BatchEffects, Preparation
from icer_core.search.mixture import ViewDensity
from icer_core.version import __version__

T = TypeVar("T")

_FORMAT, _VERSION = "icer-model", "3"
_REPORTS = (
    "view_names",
    "feature_names",
    "contributions",
    "history",
    "candidates",
    "imputation_errors",
)
_SINCE_2: dict[str, Any] = {
    "count_choice": None,
    "levels": {},
    "batch_from": None,
    "read_with": {},
    "cluster_classes": None,
}


def save_model(model: Model, path: str | PathLike[str]) -> None:
    predictor = model.predictor
    entries: dict[str, Any] = {name: getattr(model, name) for name in (*_REPORTS, *_SINCE_2)}
    entries["options"] = model.options.model_dump(mode="json")
    entries["used"] = predictor.used.tolist()
    entries["sizes"] = None if predictor.sizes is None else predictor.sizes.numpy()
    entries |= _arrays(predictor.network, "network")
    if predictor.embedder is not predictor.network:
        entries |= _arrays(predictor.embedder, "embedder")
    entries["sharpness"], entries["pooling"] = predictor.sharpness, predictor.pooling
    parts: dict[str, Any] = {"projection": model.map.projection}
    if model.novelty:
        entries["limit"] = model.novelty.limit
        parts |= {f"range.{v}": part for v, part in enumerate(model.novelty.ranges)}
        parts["space"] = model.map.space
    if model.batches:
        entries["batch_names"] = model.batches.names
        parts |= {f"batches.{v}": part for v, part in enumerate(model.batches.effects)}
    parts |= {f"preparation.{v}": part for v, part in enumerate(model.preparations)}
    parts |= {f"density.{v}": part for v, part in enumerate(predictor.densities)}
    parts |= {f"imputer.{v}": part for v, part in enumerate(model.imputers)}
    for prefix, part in parts.items():
        entries |= {f"{prefix}.{field.name}": getattr(part, field.name) for field in fields(part)}
    tensors = {k: np.ascontiguousarray(x) for k, x in entries.items() if isinstance(x, np.ndarray)}
    text = json.dumps({k: x for k, x in entries.items() if k not in tensors})
    tensors["text"] = np.frombuffer(text.encode(), np.uint8)
    header = {"format": _FORMAT, "version": _VERSION, "written_by": __version__}
    header["sha256"] = _digest(tensors)
    Path(path).write_bytes(save(tensors, header))


def load_model(path: str | PathLike[str]) -> Model:
    name = Path(path).name
    try:
        with safe_open(path, framework="numpy") as file:
            _check_header(name, header := file.metadata() or {})
            entries = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118 (no __iter__)
        if header["version"] != "1" and header["sha256"] != _digest(entries):
            raise ValueError("its checksum differs")
        return _assemble(entries | json.loads(entries["text"].tobytes()))
    except InputError:
        raise
    except (SafetensorError, LookupError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"{name} is damaged, or is not an ICER model ({error!s:.120}). Save or download the "
            "model again."
        ) from None


def _digest(tensors: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256()
    for key in sorted(tensors):
        digest.update(tensors[key].data)
    return digest.hexdigest()


def _check_header(name: str, header: dict[str, str]) -> None:
    if header.get("format") != _FORMAT:
        raise InputError(f"{name} is not an ICER model. Give the file that save or /model wrote.")
    if header["version"] not in ("1", "2", _VERSION):
        raise InputError(
            f"{name} is a model of format {header['version']:.20}, written by ICER "
            f"{header['written_by']:.20}, and this is ICER {__version__}. Upgrade ICER."
        )


def _assemble(entries: dict[str, Any]) -> Model:
    def part(kind: type[T], prefix: str) -> T:
        return kind(**_under(entries, prefix))

    options, views = Options.parse(entries["options"]), range(len(entries["view_names"]))
    for v in views:
        entries.setdefault(f"preparation.{v}.unit_rows", entries[f"preparation.{v}.kind"] == "text")
    preparations = [part(Preparation, f"preparation.{v}") for v in views]
    network = embedder = _network(options.preset, _under(entries, "network"))
    if state := _under(entries, "embedder"):
        embedder = _network(options.preset, state)
    used = np.array(entries.get("used", [True] * len(views)), bool)
    sizes = None if entries["sizes"] is None else torch.tensor(entries["sizes"])
    densities = [part(ViewDensity, f"density.{v}") for v in range(used.sum())]
    entries["candidates"] = [
        c | {"found_again": c.get("found_again")} for c in entries["candidates"]
    ]
    space = novelty = batches = None
    if "batch_names" in entries:
        effects = [part(BatchEffects, f"batches.{v}") for v in views]
        batches = Batches(entries["batch_names"], effects)
    if "limit" in entries:
        ranges = [part(ViewRange, f"range.{v}") for v in range(used.sum())]
        space, novelty = part(MapSpace, "space"), Novelty(used, densities, ranges, entries["limit"])
    return Model(
        options=options,
        preparations=preparations,
        predictor=Predictor(
            used,
            network,
            embedder,
            densities,
            entries.get("pooling"),
            entries.get("sharpness"),
            sizes,
        ),
        imputers=[part(ViewImputer, f"imputer.{v}") for v in views],
        map=Map(space, part(Projection, "projection")),
        novelty=novelty,
        batches=batches,
        **{name: entries.get(name, absent) for name, absent in _SINCE_2.items()},
        **{name: entries[name] for name in _REPORTS},
    )


def _arrays(network: Network, prefix: str) -> dict[str, np.ndarray]:
    state = network.state_dict()
    return {f"{prefix}.{k}": x.numpy() for k, x in state.items() if not k.startswith("decoder.")}


def _network(preset: str, arrays: dict[str, np.ndarray]) -> Network:
    state = {k: torch.tensor(x) for k, x in arrays.items() if not k.startswith("decoder.")}
    width, n_clusters = state["encoder.weights.0"].shape[1], state["centres"].shape[1]
    network = NETWORKS[preset](state["trust"], width, n_clusters, np.random.default_rng(0))
    network.load_state_dict(network.decoder.state_dict(prefix="decoder.") | state)
    return network


def _under(entries: dict[str, Any], prefix: str) -> dict[str, Any]:
    start = prefix + "."
    return {key.removeprefix(start): x for key, x in entries.items() if key.startswith(start)}
