import numpy as np
import pytest

from icer_core import InputError
from icer_core.data.survival_columns import chosen_columns, likely_pair, read_follow_up

TIME, EVENT = np.array([5.0, 7, 9]), np.array([0.0, 1, 1])


def read(time=TIME, event=EVENT, name="status", **covariates):
    columns = {"time": "days", "event": name, "covariates": [*covariates]}
    return read_follow_up({"days": time, name: event, **covariates}, columns)


@pytest.mark.parametrize(
    "coding",
    [
        *("0/1", "FALSE/TRUE", "Alive/Dead", "0:LIVING/1:DECEASED", "no/Yes", "censored/event"),
        "0:ALIVE OR DEAD TUMOR FREE/1:DEAD WITH TUMOR",
        "DiseaseFree/Recurred",
    ],
)
def test_the_usual_codings_of_an_event_are_read(coding):
    found = read(["5", "7.5", "[Not Available]"], [*coding.split("/"), "Not Reported"])
    np.testing.assert_array_equal([found.time, found.event], [[5, 7.5, np.nan], [0, 1, np.nan]])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"event": EVENT + 1}, "holds '1', '2', which leaves unclear"),
        ({"event": ["0:DECEASED", "1:LIVING", None]}, "unclear"),
        ({"event": ["Alive", "Dead", "Died of other causes"]}, "unclear"),
        ({"event": ["m", "f", "f"]}, "unclear"),
        ({"name": "is_censored"}, "marks the samples without the event"),
        ({"name": "days"}, "named twice"),
        ({"time": TIME - 6}, "negative or infinite for 1 sample"),
        ({"time": ["2031-05-17", "4", None]}, "holds '2031-05-17'. Give numbers"),
        ({"time": TIME * np.nan}, "No sample has both"),
        ({"patient": [f"p{i}" for i in range(21)]}, "text with 21 levels"),
    ],
)
def test_what_is_unclear_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        read(**given)


def test_a_column_that_is_absent_or_not_named_is_refused():
    with pytest.raises(InputError, match="needs both"):
        chosen_columns({"survival_time_from": "days"})
    with pytest.raises(InputError, match=r"'os', which the data set lacks.*'days'"):
        read_follow_up({"days": TIME}, {"time": "days", "event": "os", "covariates": []})


@pytest.mark.parametrize(
    ("times", "events", "pair"),
    [
        ("years_to_birth days", "gender event", ("days", "event")),
        ("OS_MONTHS DFS_MONTHS", "DFS_STATUS", ("DFS_MONTHS", "DFS_STATUS")),
        ("OS.time", "OS", ("OS.time", "OS")),
        ("futime", "fustat", ("futime", "fustat")),
        ("age_years pseudotime", "status", None),
        ("days", "ER_status treated", None),
    ],
)
def test_a_time_and_an_event_are_recognised_only_together(times, events, pair):
    numbers = np.arange(20.0)
    given = dict.fromkeys(times.split(), numbers) | dict.fromkeys(events.split(), numbers % 2)
    found = likely_pair(given)
    assert (found and (found["time"], found["event"])) == pair
