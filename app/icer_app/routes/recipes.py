"""What a job would do to each view of a stored data set, before one is started."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel

from icer_app.problems import documented
from icer_app.routes.dependencies import Gateway, Owner, parse_id
from icer_app.store import datasets
from icer_app.uploads.recipes import describe_stored
from icer_core.options import Options
from icer_core.reports.views import Recipe

router = APIRouter(prefix="/datasets", tags=["datasets"])

_Step = Annotated[str | None, Query(description="The training option, as a form's field has it.")]
_ERRORS: dict[int | str, str] = {
    404: "You have no such data set.",
    422: "An option does not fit the data set.",
}


class Recipes(BaseModel):
    """One for each view, in the data set's order."""

    recipes: list[Recipe]


@router.get("/{dataset_id}/recipes", responses=documented(_ERRORS))
async def get_recipes(
    dataset_id: str,
    gateway: Gateway,
    owner: Owner,
    view_kinds: _Step = None,
    view_transforms: _Step = None,
    view_depths: _Step = None,
    view_gaps: _Step = None,
    view_gap_marks: _Step = None,
) -> Recipes:
    """How a job with these steps overruled would prepare each view. The others follow from them."""
    parsed = parse_id(dataset_id, datasets.no_dataset)
    options = Options.parse(
        {
            "n_clusters": "auto",
            "view_kinds": view_kinds,
            "view_transforms": view_transforms,
            "view_depths": view_depths,
            "view_gaps": view_gaps,
            "view_gap_marks": view_gap_marks,
        }
    )
    helpers = gateway.intake.helpers

    def decide() -> list[Recipe]:
        with datasets.fetch_dataset(gateway.database, gateway.blobs, owner, parsed) as canonical:
            return helpers.call(describe_stored, canonical, options)

    return Recipes(recipes=await helpers.admit(decide))
