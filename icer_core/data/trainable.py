"""Whether a data set and a set of options go together. This is checked before a job is queued."""

from icer_core.data.dataset import Dataset, stored_values
from icer_core.errors import InputError
from icer_core.options import Options


def check_trainable(dataset: Dataset, options: Options) -> None:
    """Raise ``InputError`` unless a model with these options can be fitted to ``dataset``."""
    for name, rows in zip(dataset.view_names, dataset.observed, strict=True):
        if rows.shape[0] == 0:
            raise InputError(
                f"No sample has view {name!r}. Remove the view, or correct the mask, in which 1 "
                "means observed."
            )
    for option, value in (("view_kinds", "kind"), ("view_weights", "weight")):
        for name in getattr(options, option):
            if name not in dataset.view_names:
                raise InputError(
                    f"{option} names {name!r}, which is not a view. Write name={value}, with one "
                    f"of {', '.join(dataset.view_names)}."
                )
    allowed = [options.view_weights.get(name) != 0 for name in dataset.view_names]
    if not any(allowed):
        raise InputError("view_weights leaves out every view. Give one a weight above 0.")
    usable = int(dataset.mask[:, allowed].any(axis=1).sum())
    if usable < 2:
        raise InputError(f"Only {usable} sample has a view. Clustering needs at least two.")
    if options.n_clusters != "auto" and options.n_clusters > usable:
        raise InputError(
            f"n_clusters is {options.n_clusters}, but only {usable} samples have a view. "
            "Ask for fewer clusters."
        )
    for name, rows in zip(dataset.view_names, dataset.observed, strict=True):
        kind = options.view_kinds.get(name)
        if kind in ("counts", "text") and (stored_values(rows) < 0).any():
            raise InputError(
                f"view_kinds makes view {name!r} {kind}, but it has negative values. "
                "Use continuous."
            )
