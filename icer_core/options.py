"""The training options. Form fields, OpenAPI, flags and the docs' table derive from ``Options``."""

import difflib
from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator
from pydantic_core import ErrorDetails

from icer_core.errors import InputError

Kind = Literal["continuous", "counts", "binary", "text"]


def _by_preset(default: Any, paper: Any, description: str, **bounds: Any) -> Any:
    """A field whose default depends on the preset."""
    defaults = {"default": default, "paper": paper}
    return Field(
        default_factory=lambda given: defaults[given.get("preset", "default")],
        description=description,
        json_schema_extra={"x-presets": defaults},
        **bounds,
    )


class Options(BaseModel):
    """Everything that decides a fit besides the data, with the preset's values filled in."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    preset: Literal["default", "paper"] = Field(
        "default", description="The recipe: ours, or the published objective and schedule."
    )
    n_clusters: int = Field(ge=2, le=1000, description="The number of clusters, K.")
    seed: int = Field(0, ge=0, le=2**32 - 1, description="The seed of every random choice.")
    pretrain_epochs: int = _by_preset(
        30, 100, "Epochs before the clusters are first formed.", ge=0, le=100_000
    )
    epochs: int = _by_preset(20, 300, "Epochs of main training.", ge=10, le=100_000)
    steps_per_epoch: int = _by_preset(
        10, 0, "Batches in an epoch; 0 means one pass over the samples.", ge=0, le=100_000
    )
    batch_size: int = Field(256, ge=2, le=8192, description="Samples in a batch.")
    learning_rate: float = _by_preset(3e-3, 1e-3, "Adam's step size.", gt=0, le=1)
    lambda_ccl: float = _by_preset(
        0.1, 1.0, "lambda_1, the weight of the cross-view loss L_ccl.", ge=0, le=1e6
    )
    lambda_c: float = _by_preset(
        1.0, 1.0, "lambda_2, the weight of the clustering loss L_c.", ge=0, le=1e6
    )
    vacl: bool = Field(True, description="Whether views with a small share take larger steps.")
    curriculum_fraction: float = Field(
        0.3, gt=0, le=1, description="T_c, as a fraction of all epochs."
    )
    target: Literal["corrected", "printed"] = Field(
        "corrected",
        description="The target distribution: corrected for cluster size, or as the paper "
        "prints it.",
    )
    contribution_solver: Literal["torch", "pot"] = Field(
        "torch",
        description="What solves the transport problems of the final contributions: our solver, "
        "or POT as a slow check on it.",
    )
    view_kinds: dict[str, Kind] = Field(
        default_factory=dict,
        description="How to prepare some views, in place of the detected kind, as "
        "name=kind,name=kind. The kinds are continuous, counts, binary and text.",
    )

    @field_validator("view_kinds", mode="before")
    @classmethod
    def _split_pairs(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        pairs = (item.rpartition("=") for item in value.split(",") if item.strip())
        return {name.strip(): kind.strip() for name, _, kind in pairs}

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        """Validate ``given``, where None stands for the default, or raise ``InputError``."""
        try:
            return cls.model_validate({k: v for k, v in given.items() if v is not None})
        except ValidationError as error:
            faults = [e for e in error.errors() if e["type"] != "default_factory_not_called"]
            raise InputError(" ".join(map(cls._explain, faults))) from None

    @classmethod
    def _explain(cls, fault: ErrorDetails) -> str:
        name = str(fault["loc"][0])
        if fault["type"] == "extra_forbidden":
            if close := difflib.get_close_matches(name, cls.model_fields, n=1):
                return f"Unknown field {name!r}: did you mean {close[0]!r}?"
            return f"Unknown field {name!r}: remove it, or use {', '.join(cls.model_fields)}."
        if fault["type"] == "missing":
            return f"The field {name!r} is missing: add it. {cls.model_fields[name].description}"
        return f"{name} is {fault['input']!r:.80}. {fault['msg']}."
