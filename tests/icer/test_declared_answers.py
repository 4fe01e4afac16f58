"""Whatever is declared reaches every interface with the same values. No answer is named here."""

import io
import json

import numpy as np
import pandas as pd
import pytest

from icer import Client
from icer_core import ICER
from icer_core.export.declarations import REPRODUCTION, SAMPLE_ANSWERS, TABLES, ByView, Matrix
from tests.support.live import KEY, SAMPLE_IDS, frames

VIEW = "@protein"


@pytest.fixture(scope="module")
def job(live):
    with Client(live.url, KEY) as client:
        yield client.job(live.job_id)


@pytest.fixture(scope="module")
def model_file(job, tmp_path_factory):
    job.save_model(path := tmp_path_factory.mktemp("model") / "model.safetensors")
    return str(path)


@pytest.fixture(scope="module")
def openapi(live):
    return live.http.get("/openapi.json").json()


def documented_keys(openapi, route, method):
    content = openapi["paths"][f"/jobs/{{job_id}}/{route}"][method]["responses"]["200"]["content"]
    name = content["application/json"]["schema"]["$ref"].rpartition("/")[2]
    return set(openapi["components"]["schemas"][name]["required"])


def from_csv(text, **arguments):
    return pd.read_csv(io.StringIO(text), float_precision="round_trip", **arguments)


def values_in(members, shape):
    """The numbers in an answer's JSON or npz, with a row per sample."""
    if isinstance(shape, ByView):
        return members["view_0"] if "view_0" in members else members["views"][0]["values"]
    if isinstance(shape, Matrix):
        return members[shape.key]
    return np.column_stack([members[column.key] for column in shape])


@pytest.mark.parametrize("answer", SAMPLE_ANSWERS, ids=lambda answer: answer.name)
def test_an_answer_about_samples_is_the_same_everywhere(
    answer, live, job, icer, model_file, openapi
):
    by_view = isinstance(answer.shape, ByView)
    query, flags = ({"view": VIEW}, ["--view", VIEW]) if by_view else ({}, [])
    expected = getattr(ICER.load(model_file), answer.method)(frames())
    from_client = getattr(job, answer.python_name)(frames())
    if by_view:
        expected, from_client = expected[VIEW], from_client[VIEW]

    routes = {"post": lambda **more: live.post(answer.name, frames(), params=query | more)}
    if answer.for_training:
        routes["get"] = lambda **more: live.http.get(f"{live.address}/{answer.name}", params=more)
    trees, sheets = [], []
    for method, ask in routes.items():
        tree = ask().json()
        assert set(tree) == documented_keys(openapi, answer.name, method)
        with np.load(io.BytesIO(ask(format="npz").content)) as members:
            trees += [tree, dict(members)]
        sheets.append(ask(format="csv").text)
    for model in (model_file, live.job_id):
        command = [answer.name, model, "rna.csv", f"{VIEW}.csv", *flags]
        trees.append(json.loads(icer(*command, "--json").stdout))
        sheets.append(icer(*command).stdout)

    for tree in trees:
        assert list(tree["sample_ids"]) == SAMPLE_IDS
        np.testing.assert_allclose(values_in(tree, answer.shape), expected.astype(float), atol=1e-4)
    for table in (from_client, *(from_csv(text, index_col="sample_id") for text in sheets)):
        assert [heading.lstrip("'") for heading in table.columns] == [*from_client.columns]
        assert table.index.tolist()[2:] == SAMPLE_IDS[2:]  # CSV escapes the first two
        np.testing.assert_allclose(table.astype(float), expected.astype(float), atol=1e-4)


@pytest.mark.parametrize("table", TABLES, ids=lambda table: table.name)
def test_a_table_of_the_findings_is_the_same_everywhere(
    request, table, live, job, icer, openapi, tmp_path
):
    if table is REPRODUCTION:  # which a fit does not have
        job = job.apply(frames()).wait(progress=False)
        request.addfinalizer(job.delete)
    address = f"/jobs/{job.id}"
    from_client = getattr(job, table.name)()  # the ablation is made only now
    findings = job.findings()
    records = findings[table.name]
    assert set(records[0]) == set(table.record.__annotations__)
    headings, *rows = table.rows(records)
    expected = pd.DataFrame([[np.nan if x is None else x for x in r] for r in rows], None, headings)
    assert from_client.index.name == table.index
    pd.testing.assert_frame_equal(from_client.reset_index(drop=not table.index), expected)

    sheets = []
    if table.route:
        tree = live.http.get(f"{address}/{table.route}").json()
        assert tree == {table.json_key: records} | {key: findings[key] for key in table.extras}
        assert set(tree) == documented_keys(openapi, table.route, "get")
        if table.has_csv:
            sheets.append(live.http.get(f"{address}/{table.route}?format=csv").text)
    if table.in_result_folder:
        assert icer("status", job.id, "--out=results").exit_code == 0
        sheets.append((tmp_path / "results" / f"{table.name}.csv").read_text())
    for text in sheets:
        pd.testing.assert_frame_equal(from_csv(text).replace("^'", "", regex=True), expected)


def test_the_folder_of_results_has_the_labels_that_the_route_sends(live, icer, tmp_path):
    assert icer("status", live.job_id, "--out=results").exit_code == 0
    served = live.http.get(f"{live.address}/labels?format=csv").content
    assert (tmp_path / "results" / "labels.csv").read_bytes() == served
