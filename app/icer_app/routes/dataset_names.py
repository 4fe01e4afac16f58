"""Naming a data set after it has been uploaded."""

from fastapi import APIRouter

from icer_app.problems import documented
from icer_app.routes.datasets import describe_dataset
from icer_app.routes.dependencies import Gateway, Owner, parse_id
from icer_app.schemas import Dataset, Renaming
from icer_app.store import datasets

router = APIRouter(prefix="/datasets", tags=["datasets"])


@router.patch("/{dataset_id}", responses=documented({404: "You have no such data set."}))
def rename_dataset(dataset_id: str, body: Renaming, gateway: Gateway, owner: Owner) -> Dataset:
    """Give a data set a name, or with null take it away."""
    parsed = parse_id(dataset_id, datasets.no_dataset)
    row = datasets.rename_dataset(gateway.database, owner, parsed, body.name or None)
    return describe_dataset(row)
