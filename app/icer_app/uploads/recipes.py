"""What runs in a helper process to decide the recipes of a stored data set."""

from pathlib import Path

from icer_core.options import Options
from icer_core.reports.views import Recipe


def describe_stored(canonical: Path, options: Options) -> list[Recipe]:
    """Options that a job would be refused for are refused here too."""
    from icer_core.data.canonical import load_dataset
    from icer_core.data.trainable import check_trainable
    from icer_core.preparation.inspection import describe_views

    dataset = load_dataset(canonical)
    check_trainable(dataset, options)
    return describe_views(dataset, options)
