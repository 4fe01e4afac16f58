import json

import pandas as pd
import pytest

from harness.servers import free_port
from harness.workload import QUICK
from icer import Client, InputError, ServiceError
from tests.support.jobs import as_flags
from tests.support.live import SAMPLE_IDS, annotations, frames

ID = "00000000-0000-4000-8000-000000000000"
TAGS = ["a,b", '["x"]', " Größe &=?/", "=1+1"]


def test_an_upload_is_listed_answers_as_its_data_does_and_is_erased(live, client):
    stored = client.upload(frames(), annotations=annotations())
    assert (stored.name, stored.info["annotations"]) == ("rna, @protein", ["site", "batch"])
    assert client.datasets(limit=1)[0].info == client.dataset(stored.id).info == stored.info

    job = client.job(live.job_id)
    for found in (job.predict(stored), job.predict(dataset_id=stored.id)):
        pd.testing.assert_frame_equal(found, job.predict(frames()))
    assert job.outliers(dataset_id=stored.id).index.tolist() == SAMPLE_IDS
    with pytest.raises(ServiceError, match="has been read already"):
        job.predict(stored, delimiter="tab")

    stored.delete()
    with pytest.raises(ServiceError, match="no data set"):
        client.submit(stored, 3)


def test_the_commands_upload_by_a_plan_and_ask_about_the_stored_samples(icer, live):
    tables = ["rna.csv", "@protein.csv"]
    icer("inspect", *tables, "--save-plan=plan.json")
    stored = icer("datasets", "upload", *tables, "--plan=plan.json", "--name=\x9b2J").stdout.strip()
    [line] = icer("datasets", "list", "--limit=1").stdout.splitlines()[1:]
    assert [*line.split()[:3], line.split()[-1]] == [stored, "60", "2", r"\x9b2J"]
    assert "Samples: 60" in icer("datasets", "show", stored).stdout

    by_id = icer("predict", live.job_id, "--dataset", stored)
    assert by_id.stdout == icer("predict", live.job_id, *tables).stdout != ""
    for given in ([], [*tables, "--dataset", stored]):
        for command in (["submit", "-k3"], ["predict", live.job_id], ["apply", live.job_id]):
            outcome = icer(*command, *given)
            assert (outcome.exit_code, "--dataset" in outcome.stderr) == (2, True)
    assert icer("datasets", "delete", stored).exit_code == 0
    assert "no data set" in icer("datasets", "show", stored).stderr


@pytest.mark.slow
def test_jobs_on_one_upload_keep_their_tags_and_are_found_by_them(icer, client):
    stored, flags = client.upload(frames()), [f"--tag={tag}" for tag in TAGS]
    done = icer("submit", "--dataset", stored.id, *as_flags(QUICK), *flags, "--json")
    fit = client.job(json.loads(done.stdout)["id"])
    assert (fit.status, fit.tags, fit.info["dataset_id"]) == ("succeeded", TAGS, stored.id)
    applied = client.submit(dataset_id=stored.id, model_from=fit, tags=TAGS[1]).wait()
    assert applied.labels().label.tolist() == fit.labels().label.tolist()

    assert [job.id for job in client.jobs(tags=TAGS[1])] == [applied.id, fit.id]
    [line] = icer("jobs", *flags).stdout.splitlines()[1:]
    assert line.startswith(fit.id)
    assert line.endswith('"a,b", ["x"], " Größe &=?/", =1+1')
    assert client.jobs(tags="a") == []
    assert len(client.jobs(dataset_id=stored)) == 2
    assert "needs a service" in icer("predict", "icer-results", "--dataset", stored.id).stderr


@pytest.mark.parametrize(
    ("call", "phrase"),
    [
        (lambda client: client.submit(n_clusters=3), "Give the data"),
        (lambda client: client.submit(ID, 3), "goes in dataset_id"),
        (lambda client: client.submit(3, dataset_id=ID), "n_clusters=3"),
        (lambda client: client.submit(dataset_id="../jobs", n_clusters=3), "not a data set's ID"),
        (lambda client: client.submit(dataset_id=ID, n_clusters=3, labels=[0]), "to its upload"),
        (lambda client: client.submit(dataset_id=ID, n_clusters=3, batch=[0]), "batch_from"),
        (lambda client: client.upload(frames(), batch=[0]), "batch_from"),
        (lambda client: client.upload(frames(), batch_from="site"), "batch_from to its jobs"),
        (lambda client: client.upload(frames(), view_kinds={"rna": "counts"}), "to its jobs"),
        (lambda client: client.upload(frames(), name="a\nb"), "one line"),
        (lambda client: client.jobs(tags=[1]), "as a tag"),
        (lambda client: client.jobs(tags=""), "as a tag"),
        (lambda client: client.jobs(tags="\udcff"), "as a tag"),
        (lambda client: client.submit_grid(frames(), {"seed": [0]}), "upload(data)"),
        (lambda client: client.submit_grid(dataset_id=ID, grid=[2, 3]), "as a dict"),
        (lambda client: client.submit_grid(dataset_id=ID, grid={"seed": "012"}), "list of values"),
    ],
)
def test_what_would_be_lost_or_misread_is_refused_before_anything_is_sent(call, phrase):
    with Client(f"http://127.0.0.1:{free_port()}") as client, pytest.raises(InputError) as refusal:
        call(client)
    assert phrase in str(refusal.value)
