"""The configured limits on a data set's shape and on a job's options."""

from icer_app.settings import Settings
from icer_core.errors import InputError, LimitError
from icer_core.network.tuning import TUNING
from icer_core.options import Options
from icer_core.reports.views import DatasetSummary

_STEP_SECONDS = 0.001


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
    check_steps(options, 1, settings)  # the fewest that it can be, before the upload is read


def check_steps(options: Options, n_samples: int, settings: Settings) -> None:
    """The default preset trains on a bounded number of the samples, whatever its epochs."""
    n_trained = n_samples if options.preset == "paper" else min(n_samples, TUNING.landmarks)
    epochs = options.pretrain_epochs + options.epochs
    if (steps := epochs * options.steps_in_epoch(n_trained)) * _STEP_SECONDS > (
        limit := settings.max_training_seconds
    ):
        raise InputError(
            f"The job has {steps:,} steps, which even at 1 ms each would take over {limit:g} "
            "seconds. Lower epochs or steps_per_epoch, or raise ICER_MAX_TRAINING_SECONDS."
        )
