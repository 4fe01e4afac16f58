"""The training options. Form fields, OpenAPI, flags and the docs' table derive from ``Options``."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal, get_args

from pydantic import (
    Field,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)
from pydantic_core import PydanticCustomError

from icer_core.option_set import OptionSet, split_pairs

Kind = Literal["continuous", "counts", "binary", "text", "mixed"]
Transform = Literal["none", "roots", "logs"]
DepthRule = Literal["none", "ratios", "totals"]
GapRule = Literal["random", "low", "mean"]
# A list names columns exactly. A text is the short form a,b, which only the data set can part,
# since a name may hold a comma.
Columns = str | list[str]

EVERY_VIEW, NONE = "*", "none"
FEWEST_EPOCHS = 10
MOST_ALTERNATIVES = 3
# These options go by view, and take a bare value for every view.
RECIPE_OPTIONS = ("view_transforms", "view_depths", "view_gaps", "view_gap_marks")
_BARE_VALUES = get_args(Transform) + get_args(DepthRule) + get_args(GapRule)


def _by_preset(default: Any, paper: Any, description: str, **bounds: Any) -> Any:
    """A field whose default depends on the preset."""
    defaults = {"default": default, "paper": paper}
    return Field(
        default_factory=lambda given: defaults[given.get("preset", "default")],
        description=description,
        json_schema_extra={"x-presets": defaults},
        **bounds,
    )


def _column(description: str) -> Any:
    return Field(None, min_length=1, max_length=1000, description=description)


class Options(OptionSet):
    """Everything that decides a fit besides the data, with the preset's values filled in."""

    preset: Literal["default", "paper"] = Field(
        "default", description="The recipe: ours, or the published objective and schedule."
    )
    n_clusters: Annotated[int, Field(ge=2, le=1000)] | Literal["auto"] = Field(
        description="The number of clusters, K, or auto to choose it from the data."
    )
    max_clusters: int = Field(20, ge=2, le=200, description="The largest K that auto considers.")
    seed: int = Field(0, ge=0, le=2**32 - 1, description="The seed of every random choice.")
    pretrain_epochs: int = _by_preset(
        120, 100, "Epochs before the clusters are first formed.", ge=0, le=100_000
    )
    epochs: int = _by_preset(40, 300, "Epochs of main training.", ge=FEWEST_EPOCHS, le=100_000)
    early_stopping: bool | None = Field(
        None,
        description="Whether the default preset may run fewer epochs once more would change "
        "nothing. It does unless epochs or pretrain_epochs is given.",
    )
    steps_per_epoch: int = _by_preset(
        5, 0, "Batches in an epoch; 0 means one pass over the samples.", ge=0, le=100_000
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
        0.3,
        gt=0,
        le=1,
        description="T_c, as a fraction of all epochs, or in the default of learning's.",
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
        "name=kind,name=kind. The kinds are continuous, counts, binary, text, and mixed for a "
        "table of numbers and categories.",
    )
    view_transforms: dict[str, Transform] = Field(
        default_factory=dict,
        description="What is done to each value of some views, as name=logs: none, roots or logs. "
        "A bare value is for every view, here and in the next three options.",
    )
    view_depths: dict[str, DepthRule] = Field(
        default_factory=dict,
        description="How each sample's depth or loading is taken out of some views, as name=none: "
        "by its ratios to a typical sample, by its totals, or none to keep its overall level.",
    )
    view_gaps: dict[str, GapRule] = Field(
        default_factory=dict,
        description="What a gap in some views says, as name=low: low for below detection, random "
        "to go by the sample's other features, or mean to put in the feature's mean.",
    )
    view_gap_marks: dict[str, float | Literal["none"]] = Field(
        default_factory=dict,
        description="The number that stands for a gap in some views, as name=0 or name=-999, or "
        "none to take every number as measured.",
    )
    view_weights: dict[str, Annotated[float, Field(ge=0, le=1000)]] = Field(
        default_factory=dict,
        description="Your word on some views, as name=weight,name=weight. 0 leaves a view out, and "
        "a view with any other weight is always used. The rest have 1, unless they are left out.",
    )
    alternative: int = Field(
        0,
        ge=0,
        le=MOST_ALTERNATIVES,
        description="End on this one of the fit's alternative clusterings, counted from 1.",
    )
    top_features: dict[str, Annotated[int, Field(ge=1, le=10**9)]] = Field(
        default_factory=dict,
        description="Keep only this many of a view's most variable features: a number for every "
        "view, or name=number,name=number.",
    )
    batch_from: Columns | None = _column(
        "The annotation that holds each sample's batch, whose effect is removed: file for files "
        "that were stacked, or none. Commas part several, as in plate,site. Nothing is corrected "
        "unless it is named."
    )
    covariates_from: Columns | None = _column(
        "Annotations with numbers whose effect is removed, such as age or run order, as name,name."
    )
    known_labels_from: str | None = _column(
        "The annotation that holds the class of some samples. It guides the fit and names clusters."
    )
    survival_time_from: Columns | None = _column(
        "The annotation that holds the time to the event, or else to the last follow-up. If each "
        "has a column, give both, as days_to_death,days_to_last_follow_up."
    )
    survival_event_from: str | None = _column(
        "The annotation that says whether the event happened, as 0/1, TRUE/FALSE or Alive/Dead."
    )
    survival_covariates_from: list[str] = Field(
        default_factory=list,
        description="The annotations for which hazard ratios are adjusted, as name,name.",
    )

    def steps_in_epoch(self, n_samples: int) -> int:
        return self.steps_per_epoch or math.ceil(n_samples / self.batch_size)

    @property
    def most_clusters(self) -> int:
        """K, or the most that it can turn out to be."""
        return self.max_clusters if self.n_clusters == "auto" else self.n_clusters

    @model_validator(mode="before")
    @classmethod
    def _stop_early_unless_told(cls, given: dict[str, Any]) -> dict[str, Any]:
        told = given.get("preset") == "paper" or given.keys() & {"epochs", "pretrain_epochs"}
        return {"early_stopping": not told, **given}

    @field_validator("alternative")
    @classmethod
    def _needs_a_search(cls, value: int, info: ValidationInfo) -> int:
        if value and info.data.get("preset") == "paper":
            raise ValueError("The paper's preset has no alternatives: use the default preset")
        return value

    @field_validator("n_clusters", mode="wrap")
    @classmethod
    def _one_message(cls, value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        try:
            return validate(value)
        except ValidationError as error:
            fault = error.errors()[0]["msg"]
            raise PydanticCustomError("count", "{fault}, or auto", {"fault": fault}) from None

    @field_validator("view_kinds", "view_weights", mode="before")
    @classmethod
    def _split_pairs(cls, value: Any) -> Any:
        return split_pairs(value, _BARE_VALUES) if isinstance(value, str) else value

    @field_validator("top_features", *RECIPE_OPTIONS, mode="before")
    @classmethod
    def _bare_value_for_all(cls, value: Any) -> Any:
        pairs = cls._split_pairs(value)
        if isinstance(pairs, Mapping):
            return {name or EVERY_VIEW: item for name, item in pairs.items()}
        return {EVERY_VIEW: pairs}

    @field_validator("survival_covariates_from", mode="before")
    @classmethod
    def _split_names(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        return [name.strip() for name in value.split(",") if name.strip()]
