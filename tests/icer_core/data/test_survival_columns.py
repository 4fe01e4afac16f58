import numpy as np
import pandas as pd
import pytest

from icer_core import InputError
from icer_core.data.survival_columns import chosen_columns, name_outcome, read_follow_up
from icer_core.options import Options
from tests.support.cohort import PAIR, tcga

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


def read_tcga(table, time):
    return read_follow_up(table, {"time": time, "event": "vital_status", "covariates": []})


@pytest.mark.parametrize("n", [12, 150])
@pytest.mark.parametrize("time", PAIR.split(","))
def test_a_time_that_only_the_dead_or_only_the_living_have_is_refused(time, n):
    with pytest.raises(InputError, match=f"is empty for .* Give two time columns.*{PAIR}"):
        read_tcga(tcga(n)[0], time)


@pytest.mark.parametrize(("part", "mark"), [(0.5, np.nan), (0.95, np.nan), (1, 0)])
def test_gaps_or_zeros_that_follow_the_event_are_refused(part, mark):
    table, days, died = tcga()
    lost = ~died & (np.random.default_rng(1).random(len(days)) < part)
    with pytest.raises(InputError, match=f"for {lost.sum()} of the {(~died).sum()} censored"):
        read_tcga(table | {"days": np.where(lost, mark, days)}, "days")


def test_an_event_that_is_left_empty_for_the_living_is_refused():
    _, days, died = tcga()
    with pytest.raises(InputError, match="has one value only"):
        read(days, np.where(died, 1, np.nan))


@pytest.mark.parametrize("deaths", [0.1, 0.5, 0.97, 1])
def test_gaps_by_chance_are_not_refused(deaths):
    rng = np.random.default_rng(0)
    for n, rate in [(20, 0.1), (90, 0.05), (90, 0.4), (2000, 0.7)] * 10:
        time = np.where(rng.random(n) < rate, np.nan, rng.exponential(30, n).round())
        event = np.where(rng.random(n) < 0.03, np.nan, rng.random(n) < deaths)
        np.testing.assert_array_equal(read(time, event).time, time)


@pytest.mark.parametrize(
    "time", [PAIR, "days_to_death, days_to_last_follow_up", "days_to_last_follow_up,days_to_death"]
)
def test_a_pair_gives_the_dead_their_death_and_the_living_their_follow_up(time):
    table, days, died = tcga()
    table["days_to_last_follow_up"] = np.where(died, days // 2, days)  # a last visit before death
    table["days_to_death"] = [f"{x}" if dead else "'--" for x, dead in zip(days, died, strict=True)]
    np.testing.assert_array_equal(read_tcga(table, time).time, days)


def test_a_death_from_another_cause_is_censored_at_that_death():
    table = {"death": np.array([5, 8, np.nan, np.nan]), "visit": np.array([2.0, 3, 4, 6])}
    found = read_tcga(table | {"vital_status": np.array([1.0, 0, 0, 0])}, "death,visit")
    assert found.time.tolist() == [5, 8, 4, 6]


def test_a_name_may_hold_a_comma_alone_or_in_a_pair():
    table, days, _ = tcga()
    table |= {"time, days": days, "death, days": table["days_to_death"]}
    for time in ("time, days", "death, days,days_to_last_follow_up"):
        np.testing.assert_array_equal(read_tcga(table, time).time, days)
    with pytest.raises(InputError, match="'days_to_visit', which the data set lacks"):
        read_tcga(table, "days_to_death,days_to_visit")
    with pytest.raises(InputError, match="names 3 columns"):
        read_tcga(table | {"third": days}, f"{PAIR},third")


def test_python_gives_a_pair_as_a_frame_a_tuple_an_array_or_two_names():
    frame = pd.DataFrame({"death": TIME, "visit": TIME + 1})
    for time in (frame, (frame.death, frame.visit), [TIME, TIME + 1], frame.to_numpy()):
        given = np.array([*name_outcome(time, EVENT).values()])
        np.testing.assert_array_equal(given, [TIME, TIME + 1, EVENT])
    with pytest.raises(InputError, match="has 3 columns"):
        name_outcome(frame.assign(third=1), EVENT)
    options = Options.parse({"n_clusters": 2, "survival_time_from": PAIR.split(",")})
    assert options.survival_time_from == PAIR.split(",")


def test_two_times_in_a_list_are_not_taken_for_a_column_that_joins_their_names():
    table = {"a": TIME, "b": TIME, "a,b": TIME + 1, "died": EVENT}
    for time, expected in ((["a", "b"], TIME), (["a,b"], TIME + 1), ("a,b", TIME + 1)):
        found = read_follow_up(table, {"time": time, "event": "died", "covariates": []})
        np.testing.assert_array_equal(found.time, expected)
