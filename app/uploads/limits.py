"""The configured limits on a data set's shape and on a job's options."""

from app.settings import Settings
from icer_core.errors import InputError, LimitError
from icer_core.options import Options
from icer_core.reports import DatasetSummary


def check_shape(summary: DatasetSummary, settings: Settings) -> None:
    views = summary["views"]
    sizes = [
        ("The data set", summary["n_samples"], "samples", settings.max_samples),
        ("The data set", len(views), "views", settings.max_views),
    ]
    for v in views:
        sizes.append((f"View {v['name']!r}", v["n_features"], "features", settings.max_features))
    for whole, size, parts, limit in sizes:
        if size > limit:
            raise LimitError(
                f"{whole} has {size:,} {parts}, and the limit is {limit:,}. Send fewer, or raise "
                f"ICER_MAX_{parts.upper()}."
            )


def check_options(options: Options, settings: Settings) -> None:
    if options.most_clusters > settings.max_clusters:
        field = "max_clusters" if options.n_clusters == "auto" else "n_clusters"
        raise InputError(
            f"{field} is {options.most_clusters:,}, and the limit is {settings.max_clusters:,}. "
            "Ask for fewer, or raise ICER_MAX_CLUSTERS."
        )
