"""What ``ICER`` does with a fit for a study: its tests, its figures and its way into AnnData."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from icer_core.answers.associations import about_survival_columns, associate
from icer_core.data.dataset import Annotation, Dataset
from icer_core.data.prepared import Prepared
from icer_core.data.survival_columns import read_follow_up
from icer_core.errors import InputError, warn_each
from icer_core.inputs import as_annotations
from icer_core.model.fitted import Model
from icer_core.reports import Association, Survival, SurvivalColumns

NO_LABELS = "This %(name)s has no labels_. Fit it first."


class Presenting:
    """A part of ``ICER``, which sets these attributes as it fits."""

    model_: Model
    labels_: np.ndarray
    sample_ids_: list[str] | None

    if TYPE_CHECKING:

        def _prepared(self, views: Any, mask: Any, batch: Any) -> Prepared: ...

    def associations(self, annotations: Any) -> pd.DataFrame:
        """How strongly ``labels_`` follow each annotation, such as a batch or an age.

        ``annotations`` is a data frame indexed by sample ID, a dict with a value per training
        sample under each name, or the ``Dataset`` that was fitted. Columns that look like a
        survival time and its event are left out, with a warning.
        """
        aligned = self._by_training_sample(annotations)
        remedy = "Give {time!r:.60} and {event!r:.60} to survival(time, event)."
        warn_each(about_survival_columns(aligned, remedy))
        columns = list(Association.__annotations__)
        return pd.DataFrame(associate(aligned, self.labels_), columns=columns)

    def survival(
        self, time: Any, event: Any, covariates: Any = None, *, reference: int | None = None
    ) -> Survival:
        """Compare the survival of the clusters in ``labels_``.

        Parameters
        ----------
        time, event : Arrays in sample order, or series indexed by sample ID. The event is 1, TRUE
            or Dead, and a censored sample has 0, FALSE or Alive. A gap leaves the sample out.
        covariates : Numbers or categories to adjust the hazard ratios for: a data frame, a series,
            a dict or an array.
        reference : The cluster to compare with, in place of the largest that has an event.

        Returns
        -------
        A dict with the log-rank ``statistic`` and ``p_value``, the Kaplan-Meier ``curves``, Cox's
        ``hazard_ratios``, and ``notes`` on what was left out or is not to be trusted.
        """
        from icer_core.answers.survival import compare_survival  # statsmodels is slow to load

        if covariates is None or isinstance(covariates, pd.DataFrame | Mapping | Dataset):
            others = self._by_training_sample({} if covariates is None else covariates)
        elif isinstance(covariates, pd.Series):
            others = self._by_training_sample({_name(covariates, "covariate"): covariates})
        elif isinstance(covariates, str):
            raise InputError(f"covariates is {covariates!r:.80}. Give its values, not its name.")
        else:
            others = self._by_training_sample(pd.DataFrame(covariates).add_prefix("covariate_"))
        names = _name(time, "time"), _name(event, "event")
        names = ("time", "event") if names[0] == names[1] else names
        given = self._by_training_sample({names[0]: time, names[1]: event})
        columns = SurvivalColumns(time=names[0], event=names[1], covariates=[*others])
        return compare_survival(read_follow_up(others | given, columns), self.labels_, reference)

    def _by_training_sample(self, annotations: Any) -> dict[str, Annotation]:
        check_is_fitted(self, "labels_", msg=NO_LABELS)
        return as_annotations(annotations, self.sample_ids_, len(self.labels_))


def _name(values: Any, default: str) -> str:
    name = getattr(values, "name", None)
    return name if name and isinstance(name, str) else default
