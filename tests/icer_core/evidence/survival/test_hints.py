import numpy as np
import pytest

from icer_core.data.survival_columns import outcome_names
from icer_core.evidence.survival.hints import likely_pair
from tests.support.cohort import PAIR, tcga


@pytest.mark.parametrize(
    ("times", "events", "pair"),
    [
        ("years_to_birth days", "gender event", ("days", "event")),
        ("OS_MONTHS DFS_MONTHS", "DFS_STATUS", ("DFS_MONTHS", "DFS_STATUS")),
        ("OS.time", "OS", ("OS.time", "OS")),
        ("futime", "fustat", ("futime", "fustat")),
        ("age_years pseudotime", "status", None),
        ("storage_time treatment_days", "status", None),
        ("storage_time months", "status", ("months", "status")),
        ("days", "ER_status treated", None),
    ],
)
def test_a_time_and_an_event_are_recognised_only_together(times, events, pair):
    numbers = np.arange(20.0)
    given = dict.fromkeys(times.split(), numbers) | dict.fromkeys(events.split(), numbers % 2)
    found = likely_pair(given)
    assert (found and (found["time"], found["event"])) == pair


def test_a_time_that_the_living_lack_is_offered_with_the_last_follow_up():
    table, days, _ = tcga()
    table |= {"days_to_birth": -days, "days_to_collection": days}
    for given in (table, dict(reversed(table.items()))):
        assert outcome_names(likely_pair(given)) == [*PAIR.split(","), "vital_status"]
