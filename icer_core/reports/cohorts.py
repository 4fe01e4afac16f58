"""A model applied to another cohort: what may be asked, and what is reported."""

from pydantic import Field
from typing_extensions import TypedDict

from icer_core.option_set import OptionSet
from icer_core.options import Columns

SIGNIFICANT = 0.05  # the q-value up to which a cluster reproduces
TOO_FEW = "too few samples"
ALONE = "no other cluster to compare with"
NOT_APART = "not apart from its nearest cluster"
OTHER_PROFILE = "not the model's profile"
APPLIED_IS_NOT_EDITED = (
    "This result is a model applied to new samples, so only its names can be edited. Edit the "
    "result that the model came from, and apply that."
)
APPLIED_HAS_NO_REFITS = (
    "{} takes refits, and this result is a model applied to new samples, with no training. Ask the "
    "result that the model came from, or see this one's reproduction."
)

_AS_IN_FIT = "By default the fit's own, if these samples have it."


class CohortOptions(OptionSet):
    """The annotations of the new samples that have a role. The model decides all else."""

    batch_from: Columns | None = Field(
        None,
        max_length=1000,
        description="The annotation that holds the batches, if not named as in the fit; or none.",
    )
    survival_time_from: Columns | None = Field(
        None,
        max_length=1000,
        description=f"The annotation with the time to the event or last follow-up. {_AS_IN_FIT}",
    )
    survival_event_from: str | None = Field(
        None,
        max_length=1000,
        description=f"The annotation that says whether the event happened. {_AS_IN_FIT}",
    )
    survival_covariates_from: Columns | None = Field(
        None, description=f"The annotations to adjust hazard ratios for, as a,b. {_AS_IN_FIT}"
    )


class Reproduction(TypedDict):
    """Whether one of a model's clusters is found again among samples that it was not fitted to.

    ``in_group_proportion`` is the share of its samples whose nearest neighbour is in it too.
    ``p_value`` is the larger of two: that it holds together against the ``nearest`` cluster, and
    that it has the model's profile. ``reproduces`` is None where there could be no test, and
    ``note`` says why it is not true.
    """

    cluster: int
    size: int
    in_group_proportion: float | None
    nearest: int | None
    p_value: float | None
    q_value: float | None
    reproduces: bool | None
    note: str | None
