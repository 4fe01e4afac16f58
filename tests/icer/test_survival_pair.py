"""A time for the dead and one for the living work together, and not alone, on every interface."""

import json

import pandas as pd
import pytest

from harness.workload import QUICK
from icer import Client, ServiceError
from tests.support.cohort import PAIR, tcga
from tests.support.live import KEY, SAMPLE_IDS, frames
from tests.support.problems import assert_problem


def test_a_pair_of_times_gives_the_answer_of_the_filled_in_time(live, icer):
    table, days, _ = tcga(len(SAMPLE_IDS))
    clinic = pd.DataFrame(table | {"days": days}, SAMPLE_IDS).rename_axis("sample_id")
    clinic.to_csv("clinic.csv")
    given = QUICK | {"annotations": clinic, "survival_event_from": "vital_status"}
    with Client(live.url, KEY) as client:
        with pytest.raises(ServiceError, match="Give two time columns"):
            client.submit(frames(), **given, survival_time_from="days_to_death")
        job = client.submit(frames(), **given, survival_time_from=PAIR)
        job.wait()
        found, address = job.survival(), f"/jobs/{job.id}/survival"
        assert found["columns"]["time"] == PAIR
        assert found["curves"] == job.survival("days")["curves"]
        assert found == job.survival(PAIR.split(","))
        assert found == live.http.get(address, params={"time": PAIR.split(",")}).json()
        assert_problem(live.http.get(f"{address}?time=days_to_death"), 422, "two time columns")
        assert job.associations().annotation.tolist() == ["days"]

        icer("status", job.id, "--out=results")
        flags = f"--time={PAIR}", "--event=vital_status", "--json"
        for source in ([job.id], ["results", "clinic.csv"]):
            assert json.loads(icer("survival", *source, *flags).stdout) == found
        job.delete()
