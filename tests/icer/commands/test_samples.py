import io
import json

import pandas as pd
import pytest

from icer_core.export.declarations import SAMPLE_ANSWERS
from tests.support.live import SAMPLE_IDS, frames

TOPICS = [answer.name for answer in SAMPLE_ANSWERS]


@pytest.fixture
def results(icer, live):
    assert icer("status", live.job_id, "--out=results").exit_code == 0


def nearly(tree):
    if isinstance(tree, dict):
        return {key: nearly(value) for key, value in tree.items()}
    if isinstance(tree, list):
        return [*map(nearly, tree)]
    return pytest.approx(tree, abs=1e-4) if isinstance(tree, float) else tree


@pytest.mark.usefixtures("results")
@pytest.mark.parametrize("topic", TOPICS)
def test_a_folder_a_model_file_and_a_job_answer_as_the_route_does(icer, live, topic):
    rna, view = {"rna": frames()["rna"]}, {"view": "@protein"} if topic == "impute" else {}
    tree = live.post(topic, rna).json()
    table = pd.read_csv(io.StringIO(live.post(topic, rna, params={"format": "csv", **view}).text))
    for model in ("results", "results/model.safetensors", live.job_id):
        assert json.loads(icer(topic, model, "rna.csv", "--json").stdout) == nearly(tree)
        flags = [f"--view={name}" for name in view.values()]
        assert icer(topic, model, "rna.csv", "--out=new.csv", *flags).stdout == ""
        pd.testing.assert_frame_equal(pd.read_csv("new.csv"), table, atol=1e-4)
    assert table.sample_id.tolist()[1:] == SAMPLE_IDS[1:]


@pytest.mark.usefixtures("results")
def test_impute_prints_names_as_text_and_its_error_beside_the_rivals(icer, live):
    outcome = icer("impute", "results", "@protein.csv", "--view=rna")
    header, *rows = (line.split(",") for line in outcome.stdout.splitlines())
    assert header[:3] == ["sample_id", "'=gene()", r"<b>\x1b[2J"]
    assert [row[0] for row in rows[:2]] == ["'=1+1", r"<i>\x1b[2J"]
    errors = live.http.get(f"{live.address}/findings").json()["imputation_errors"][0]
    assert f"is {errors['error']:.3g}, against {errors['mean_error']:.3g}" in outcome.stderr


@pytest.mark.usefixtures("results")
@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        (["predict", "absent", "rna.csv"], "no file 'absent'"),
        (["predict", "rna.csv", "@protein.csv"], "not an ICER model"),
        (["predict", "results", "rna.csv", "--out=rna.csv"], "overwrite rna.csv"),
        (["predict", "results", "rna.csv", "--out=absent/new.csv"], "absent/new.csv"),
        (["impute", "results", "rna.csv"], "Set --view to one of 'rna', '@protein'"),
        (["impute", "results", "rna.csv", "--json", "--view=dna"], "no view 'dna'"),
    ],
)
def test_a_refusal_names_the_cause_and_writes_nothing(icer, tmp_path, arguments, phrase):
    outcome = icer(*arguments)
    assert (outcome.exit_code, outcome.stdout) == (1, "")
    assert phrase in outcome.stderr
    assert len(list(tmp_path.iterdir())) == 3
