"""The data, fits and jobs that the calls speak of, made by whichever ICER is on the path."""

import csv
import io
import json
import warnings
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from uuid import uuid4

import anndata
import mudata
import numpy as np
import pandas as pd
from click.testing import CliRunner
from prometheus_client.parser import text_string_to_metric_families

import icer
import icer_core
from icer.cli import main
from tests.releases.inputs import ANNOTATIONS, write_inputs
from tests.releases.surface.answers import Header, Names, answer_lines

QUICK = {"pretrain_epochs": 2, "epochs": 10, "steps_per_epoch": 2}


def call_lines(calls, names, shown):
    """A call that fails promises nothing. Its line then has the error, for whoever reads it."""
    for call in calls:
        try:
            with warnings.catch_warnings(action="ignore"):
                value = eval(call, names)
        except Exception as error:
            yield f"{call} fails with {error!r}"
        else:
            yield from answer_lines(call, value, shown)


@contextmanager
def session(http, folder, shown):
    """The names for ``call_lines``. The jobs that it makes on the service are deleted again."""
    secret = http.headers.get("Authorization", "").removeprefix("Bearer ") or None
    url = str(http.base_url)
    with warnings.catch_warnings(action="ignore"), icer.Client(url, secret) as client:
        names = _data(folder)
        views, patients = names["views"], names["patients"]
        survival = {"survival_time_from": "days", "survival_event_from": "died"}
        survival = {option: column for option, column in survival.items() if shown(option)}
        jobs = {
            "job": client.submit(views, 3, annotations=patients, **survival, **QUICK),
            "chosen_job": client.submit(views, "auto", max_clusters=5, **QUICK),
        }
        names["model"] = icer_core.ICER(3, **QUICK).fit(views)
        names["chosen"] = icer_core.ICER("auto", max_clusters=5, **QUICK).fit(views)
        for job in jobs.values():
            job.wait(progress=False)
        names["unfinished"] = partial(_unfinished, client, views)
        names["swept"] = partial(_swept, client, jobs["job"])
        names |= {"client": client, "url": url, "secret": secret, "unknown_id": str(uuid4())}
        try:
            yield names | jobs | _PYTHON | _asking(http, folder, secret)
        finally:
            for job in jobs.values():
                job.delete()


def _data(folder):
    write_inputs(inputs := folder / "inputs")
    rna, patients = (pd.read_csv(inputs / name, index_col=0) for name in ("rna.csv", ANNOTATIONS))
    noise = np.random.default_rng(1).normal(size=rna.shape)
    views = {"rna": rna, "protein": (rna + noise).rename(columns=str.lower)}
    arrays = [view.to_numpy() for view in views.values()]
    modalities = {
        name: anndata.AnnData(view, layers={"counts": view.to_numpy()})
        for name, view in views.items()
    }
    cells = mudata.MuData(modalities)
    cells.obs.index.name = rna.index.name  # which mudata 0.4 no longer takes from the modalities
    cells.obs["site"] = patients["site"]
    views["protein"] = views["protein"][:-4]
    for name, table in (views | {"labels": patients[["site"]]}).items():
        table.to_csv(folder / f"{name}.csv")
    (folder / "unclear.csv").write_bytes("id,größe\na,1\nb,2\n".encode("cp1252"))
    return {
        "folder": folder,
        "views": views,
        "arrays": arrays,
        "mask": np.column_stack([rna.index.isin(view.index) for view in views.values()]),
        "cells": cells,
        "files": [folder / f"{name}.csv" for name in views],
        "labels_file": folder / "labels.csv",
        "patients_file": inputs / ANNOTATIONS,
        "patients": patients,
        "age": patients[["age"]],
        **{name: patients[name] for name in ("site", "subtype", "days", "died")},
    }


def _asking(http, folder, secret):
    def download(job, route, files=()):
        address = f"/jobs/{job.id}/{route}"
        upload = [("file", (path.name, path.read_bytes())) for path in files]
        answer = http.post(address, files=upload) if files else http.get(address)
        if "format=csv" in route:
            return _header(answer.raise_for_status().text)
        return dict(np.load(io.BytesIO(answer.raise_for_status().content)))

    def events(job):
        lines = http.get(f"/jobs/{job.id}/events").text.splitlines()
        return Names({line.removeprefix("event: ") for line in lines if line.startswith("event: ")})

    def metrics():
        families = [*text_string_to_metric_families(http.get("/metrics").text)]
        return Names({f"{x.name}_total" if x.type == "counter" else x.name for x in families})

    def command(*arguments):
        env = {"ICER_URL": str(http.base_url), "ICER_API_KEY": secret}
        done = CliRunner().invoke(main, [*map(str, arguments)], env=env)
        assert done.exit_code == 0, done.output
        return json.loads(done.stdout) if "--json" in arguments else _header(done.stdout)

    def results(job):
        written = command("status", job.id, "--out", folder / "results", "--json")["files"]
        return {
            path.name: _header(path.read_text()) if path.suffix == ".csv" else None
            for path in map(Path, written)
        }

    return {f.__name__: f for f in (download, events, metrics, command, results)}


def _header(text):
    return Header(next(csv.reader(text.splitlines())))


def _raised(call):
    try:
        call()
    except Exception as error:
        return error
    raise AssertionError("Nothing was raised.")


def _stopped(job):
    job.delete()
    return job


def _unfinished(client, views, ask):
    job = client.submit(views, 3, **QUICK | {"epochs": 100_000})
    try:
        return ask(job)
    finally:
        job.delete()


def _swept(client, job, submit):
    group = submit(client.dataset(job.info["dataset_id"]))
    try:
        group.cancel().refresh().wait(timeout=None, progress=False)
        state = {"id": group.id, "counts": group.counts, "info": _whole(group.info)}
        # Whether its job ends before it is cancelled decides the values, but not the columns.
        frames = {"table": group.table()[:0], "agreement": group.agreement().to_numpy()}
        return state | frames | {"jobs": group.jobs()}
    finally:
        group.delete()


def _entered(client):
    with client as entered:
        return entered


def _annotated(data):
    obs = data.obs.filter(like="icer")
    return {"obs": obs, "obsm": {key: x for key, x in data.obsm.items() if "icer" in key}}


def _whole(answer):
    """A route's answer as it came. The route's own lines describe what is in it."""
    return type(answer)()


_PYTHON = {
    "icer": icer,
    "icer_core": icer_core,
    "ICER": icer_core.ICER,
    "read_dataset": icer_core.read_dataset,
    "tiny": QUICK,
    "raised": _raised,
    "stopped": _stopped,
    "entered": _entered,
    "annotated": _annotated,
    "whole": _whole,
}
