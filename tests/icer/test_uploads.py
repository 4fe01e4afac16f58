"""What the client sends, as the service reads it."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from icer.cli import main
from icer.uploads import as_form
from icer_app.uploads.ingest import read_upload
from icer_core import InputError
from icer_core.data.survival_columns import chosen_columns, read_follow_up
from icer_core.options import Options
from tests.support.live import annotations, as_files, frames

RNA = frames()["rna"][:4]


def sent(views, **given):
    with as_form(views, None, given) as ([(_, _, path)], fields):
        return read_upload([path], {}, 10**6), fields


def test_what_is_given_for_each_sample_travels_as_annotations():
    ids = RNA.index
    dataset, fields = sent(
        {"rna": RNA},
        annotations={"batch": [*"wxyz"]},
        batch=[*"aabb"],
        known_labels=pd.Series(["T"], ids[2:3]),
        survival_time=pd.Series([4.0, 3, 2, 1], ids[::-1], name="days"),
        survival_event=np.array([1, 0, 1, 1]),
        survival_covariates=pd.DataFrame({"age": 50, "sex, at birth": "f"}, ids),
    )
    assert dataset.annotations["batch"] == [*"wxyz"]
    assert dataset.annotations[fields["batch_from"]] == [*"aabb"]
    assert dataset.annotations[fields["known_labels_from"]] == [None, None, "T", None]
    assert dataset.annotations[fields["survival_time_from"]].tolist() == [1, 2, 3, 4]
    assert dataset.annotations[fields["survival_event_from"]].tolist() == [1, 0, 1, 1]
    assert json.loads(fields["survival_covariates_from"]) == list(dataset.annotations)[-2:]


def test_a_pair_of_times_travels_as_two_annotations():
    times = pd.DataFrame({"death": [5, None, 7, None], "visit": [None, 6, None, 8]}, RNA.index)
    for pair in (times, (times.death, times.visit[::-1])):
        dataset, fields = sent({"rna": RNA}, survival_time=pair, survival_event=[1, 0, 1, 0])
        assert json.loads(fields["survival_time_from"]) == ["death", "visit"]
        found = read_follow_up(dataset.annotations, chosen_columns(fields))
        assert found.time.tolist() == [5, 6, 7, 8]


@pytest.mark.parametrize(
    ("views", "given", "phrase"),
    [
        ({"rna": RNA}, {"batch": "site"}, "batch_from"),
        ({"rna": RNA}, {"batch": [1, 2]}, "2 values"),
        ({"rna": RNA}, {"batch": [*"aabb"], "batch_from": "site"}, "both"),
        (__file__, {"batch": [*"aabb"]}, "batch_from"),
    ],
)
def test_a_faulty_argument_for_each_sample_is_named(views, given, phrase):
    with pytest.raises(InputError, match=phrase):
        sent(views, **given)


def test_a_mixed_frame_travels_with_its_levels():
    dataset, fields = sent({"c": RNA.assign(sex=[*"fmmf"])}, view_kinds={"c": "mixed"})
    assert dataset.levels == {"c": {"sex": ["f", "m"]}}
    assert fields == {"view_kinds": '{"c": "mixed"}'}


def test_files_of_one_name_are_views_named_after_their_folders(live, tmp_path):
    for name, table in zip(("mrna", "protein"), frames().values(), strict=True):
        (tmp_path / name).mkdir()
        table.to_csv(tmp_path / name / "data.csv")
    archive = shutil.make_archive(tmp_path.with_name("study"), "zip", tmp_path)
    for given in (tmp_path, sorted(tmp_path.glob("*/*")), archive):
        with as_form(given, None, {}) as (files, _):
            parts = [(field, (f"../../{name}", path.read_bytes())) for field, name, path in files]
        assert str(tmp_path.name) not in "".join(name for _, name, _ in files)
        answer = live.http.post("/datasets", files=parts).json()
        assert [view["name"] for view in answer["views"]] == ["mrna", "protein"]


def test_the_service_takes_the_batches_of_new_samples(live):
    files = as_files(frames()) + as_files({"clinic": annotations()}, "annotations")
    answer = live.http.post(f"{live.address}/predict", files=files, data={"batch_from": "lab"})
    assert answer.status_code == 422
    assert "batch_from names 'lab'" in answer.json()["detail"]


def test_a_layout_has_just_the_keys_that_released_clients_take(live):
    layout = live.http.get(f"{live.address}/layout").json()
    keys = {"view_names", "widths", "feature_names", "levels", "batch_from", "read_with"}
    assert layout.keys() == keys
    assert (layout["view_names"], layout["batch_from"]) == (list(frames()), None)


def test_names_with_commas_and_a_plan_reach_the_service(live, tmp_path):
    path, plan = tmp_path / "rna, log.csv", tmp_path / "plan.json"
    RNA.assign(**{"Age, years": 50}).to_csv(path)
    CliRunner().invoke(main, ["inspect", str(path), "--ignore=Age, years", f"--save-plan={plan}"])
    with as_form(path, None, {"plan": plan, "view_weights": {"rna, log": 2}}) as (_, fields):
        options = Options.parse({"n_clusters": 2, "view_weights": fields.pop("view_weights")})
    assert options.view_weights == {"rna, log": 2}
    answer = live.http.post(
        "/datasets", files={"file": (path.name, path.read_bytes())}, data=fields
    )
    assert answer.json()["views"] == [
        {"name": "rna, log", "n_features": RNA.shape[1], "n_observed": 4}
    ]
