"""The options of a model that is applied to a cohort. The gateway's readers check them here."""

from icer_core.data.dataset import Dataset
from icer_core.data.groups import column_names
from icer_core.data.survival_columns import check_survival
from icer_core.options import Options
from icer_core.reports.cohorts import CohortOptions


def cohort_options(fitted: Options, dataset: Dataset, given: CohortOptions) -> Options:
    """The fit's options, with the cohort's own columns in them.

    The fit's survival columns count as far as the cohort has them. Those that are ``given`` must
    be there.
    """
    held, time, event = dataset.annotations, fitted.survival_time_from, fitted.survival_event_from
    own = given.model_dump(exclude_none=True)
    columns = {"survival_time_from": time, "survival_event_from": event} | own
    times = column_names(columns["survival_time_from"], held)
    names_survival = bool(own.keys() - {"batch_from"})
    if names_survival or held.keys() >= {*times, columns["survival_event_from"]}:
        covariates = [name for name in fitted.survival_covariates_from if name in held]
        columns.setdefault("survival_covariates_from", covariates)
    else:
        columns = own
    of_the_fit = {*CohortOptions.model_fields, "known_labels_from"}
    options = Options.parse(fitted.model_dump(exclude=of_the_fit) | columns)
    if names_survival:
        check_survival(dataset, options)
    return options
