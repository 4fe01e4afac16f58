"""Make every call of the generated client. Each answer must parse, and lose nothing in that."""

import inspect
import json
import sys
from datetime import datetime
from importlib import import_module
from io import BytesIO
from pathlib import Path

import attrs
from generated_client import events
from icer_client import models
from icer_client.types import File

from . import connect

client, quick = connect(), json.loads(sys.argv[1])
http = client.get_httpx_client()
paths = http.get("/openapi.json").json()["paths"]
operations = {
    own["operationId"]: own | {"method": method}
    for methods in paths.values()
    for method, own in methods.items()
}
uncalled = set(operations)
FIRST_BYTES = {"json": b"{", "npz": b"PK", "parquet": b"PAR1", "png": b"\x89PNG", "pdf": b"%PDF"}
FIRST_BYTES |= {"svg": b"<", "h5ad": b"\x89HDF", "h5mu": b"MuData"}


def function_of(name):
    return import_module(f"icer_client.api.{operations[name]['tags'][0]}.{name}").sync_detailed


def call(name, /, *path, expect=(200, 201, 202, 204), **arguments):
    answer = function_of(name)(*path, client=client, **arguments)
    assert answer.status_code in expect, (name, answer.content)
    uncalled.discard(name)
    if isinstance(answer.parsed, File):
        assert answer.parsed.payload.getvalue() == answer.content != b"", name
    elif isinstance(answer.parsed, str):
        assert answer.parsed == answer.content.decode() != "", name
    elif answer.status_code != 204:
        check_parsed(answer.parsed, json.loads(answer.content))
    return answer.parsed


def check_parsed(model, sent):
    assert with_times(model.to_dict()) == with_times(sent), (model, sent)
    check_described(model)


def with_times(node):
    """The service writes UTC as Z, and Python as +00:00."""
    if isinstance(node, dict):
        return {
            key: datetime.fromisoformat(x) if key.endswith("_at") and x else with_times(x)
            for key, x in node.items()
        }
    return [*map(with_times, node)] if isinstance(node, list) else node


def check_described(node):
    """A model that has attributes must have one for each of its keys."""
    if attrs.has(type(node)):
        fields = attrs.asdict(node, recurse=False)
        others = fields.pop("additional_properties", {})
        assert not (fields and others), f"{type(node).__name__} lacks {[*others]}"
        node = [*fields.values(), *others.values()]
    for child in node if isinstance(node, list) else []:
        check_described(child)


def files(*names):
    return [File(BytesIO(Path(name).read_bytes()), name) for name in names]


def succeeded(job):
    while job.finished_at is None:
        job = call("get_job", job.id, prefer="wait=60")
    assert job.status is models.JobStatus.SUCCEEDED, job.error
    return job


def ask(name, known):
    """With those of the ``known`` arguments that it takes, and in each format that it can parse."""
    parameters = inspect.signature(function_of(name), eval_str=True).parameters
    arguments = {key: known[key] for key in parameters if key in known}
    if operations[name]["method"] == "post":
        arguments["body"] = models.SamplesForm(file=files("rna.csv"))
    formats = [own for own in operations[name].get("parameters", []) if own["name"] == "format"]
    if not formats or formats[0]["schema"].get("default") == "json":
        call(name, **arguments)
        return
    for format in getattr(models, f"{name.title().replace('_', '')}Format"):
        if "body" in arguments:
            arguments["body"].file[0].payload.seek(0)
        content = call(name, format_=format, **arguments).payload.read()
        assert content.startswith(FIRST_BYTES.get(format, b"")), (name, format, content[:20])
        assert content.startswith(b"{") == (format == "json"), (name, format)


# A fit from a form, with a field of each type. Its files are not in the default encoding.
Path("clinic.csv").write_text(Path("clinic.csv").read_text(), "utf-16")
form = models.JobForm(
    file=files("rna.csv", "@protein.csv"),
    annotations=files("clinic.csv"),
    labels=files("labels.csv")[0],
    encoding="clinic=utf-16",
    tags=["a, b", "c"],
    n_clusters="auto",
    max_clusters=4,
    lambda_c=1,
    vacl=False,
    target=models.JobFormTargetType0.PRINTED,
    survival_time_from="days",
    survival_event_from="died",
    **quick,
)
fit = succeeded(call("submit_job", body=form, idempotency_key="once"))
assert (fit.tags, fit.options.vacl, fit.options.target) == (["a, b", "c"], False, "printed")
assert fit.scores.acc > 0.9

# An edit and an applied model fill other parts of the answers.
names = models.EditRequestNames.from_dict({"0": "NK"})
edit = succeeded(call("edit_job", fit.id, body=models.EditRequest(names=names, drop=[2])))
cohort = models.JobForm(file=files("rna.csv"), model_from=fit.id)
applied = succeeded(call("submit_job", body=cohort))
succeeded(call("submit_job", body=models.JobRequest(dataset_id=fit.dataset_id, model_from=fit.id)))
for job in (edit, applied):
    for name in ("get_findings", "get_reproduction", "get_clusters"):
        call(name, job.id)
assert call("get_labels", edit.id).cluster_names == ["NK", None]
assert call("get_layout", fit.id).view_names == ["rna", "@protein"]

dataset = call("add_dataset", body=models.DatasetForm(file=files("rna.csv", "@protein.csv")))
assert call("rename_dataset", dataset.id, body=models.Renaming("mine")).name == "mine"
grid = models.GroupRequest(dataset.id, models.Grid(seed=[1]), n_clusters=3, **quick)
group = call("submit_group", body=grid)
succeeded(call("get_job", group.jobs[0]))
call("cancel_group", group.id)

# A stream's events have models too. The job's own has an end, and so can be called as any route.
call("stream_events", fit.id)
kinds = {"point": models.NumberedPoint, "progress": models.JobProgressEvent, "end": models.Job}
for event in events(http.get(f"/jobs/{fit.id}/events")):
    sent = json.loads(event["data"])
    check_parsed(kinds[event["event"]].from_dict(sent), sent)

for name, path, arguments, status in (
    ("stream_all_events", [], {"after": "nonsense"}, 422),
    ("cancel_job", [fit.id], {}, 409),
    ("transfer_jobs", [], {"body": models.TransferRequest("ann", "bob")}, 403),
):
    assert call(name, *path, expect=[status], **arguments).status == status
unclear = models.DatasetForm(file=files("rna.csv", "@protein.csv"), annotations=files("clinic.csv"))
unclear.encoding = "utf-32"
assert call("add_dataset", body=unclear, expect=[422]).suggestions[0].option == "encoding"

known = {"job_id": fit.id, "other_id": edit.id, "dataset_id": dataset.id, "group_id": group.id}
known |= {"view": "rna", "cluster": 0}
ask("get_feature_on_map", known | {"name": "g2"})
ask("get_figure", known | {"name": models.GetFigureName.SHARES})
for name in sorted(uncalled):
    if operations[name]["method"] != "delete":
        ask(name, known)
for name in ("get_findings", "get_labels", "get_job"):  # now with the analyses
    call(name, fit.id)
call("list_jobs", kind=[models.ListJobsKindType0Item.ALL])

call("delete_group", group.id)
call("delete_job", applied.id)
call("delete_dataset", dataset.id)
assert not uncalled, uncalled
print(len(operations))
