from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score
from sqlalchemy import func, select

from icer_app.group_table import group_table
from icer_app.store import attempts, tables
from icer_app.store.attempts import PendingUpdate
from icer_app.store.children import add_edit
from icer_app.store.datasets import add_dataset
from icer_app.store.erasure import erase_dataset, erase_old
from icer_app.store.errors import NotFoundError, QueueFullError
from icer_app.store.groups import add_group, get_group, list_groups, replay
from icer_app.store.jobs import Admission, Idempotency, add_job, list_jobs
from icer_app.store.owners import transfer
from icer_app.store.results import MOST_COMPARED, compared_rows
from icer_app.uploads.grid import parse_grid
from icer_core.options import Options
from icer_core.reports.edits import Edit
from icer_core.reports.jobs import group_table_rows
from tests.support.jobs import claim, result, store_dataset
from tests.support.problems import assert_problem

SIX = {"n_clusters": [3, 4], "seed": [0, 1, 2]}


@pytest.fixture
def stored(database, blobs):
    return lambda owner="": add_dataset(database, owner, store_dataset(blobs), None).id


def sweep(database, dataset_id, owner="", max_queued=99, **terms):
    grid = parse_grid({"dataset_id": dataset_id, "grid": SIX})
    return add_group(
        database, Admission(owner, max_queued, **terms), dataset_id, grid.axes, grid.fits
    )


def succeed(database, labels, stabilities=(1.0,)):
    found = result([str(i) for i in range(len(labels))])
    found |= {"labels": labels.tolist(), "n_clusters": 4, "stabilities": list(stabilities)}
    assert attempts.succeed(database, claim(database), PendingUpdate(), found)


def count(database, table):
    return database.rows(select(func.count()).select_from(table))[0][0]


def test_grids_that_arrive_at_once_stay_whole_and_within_the_quota(database, stored):
    dataset_id = stored()

    def submit(_):
        with suppress(QueueFullError):
            return sweep(database, dataset_id, max_queued=17)

    with ThreadPoolExecutor(5) as pool:
        accepted = [group for group in pool.map(submit, range(5)) if group]
    assert len(accepted) == count(database, tables.groups) == 2
    assert count(database, tables.jobs) == 12


def test_retries_that_arrive_at_once_make_one_group(database, stored):
    dataset_id, once = stored(), Idempotency("key", "digest")
    with ThreadPoolExecutor(4) as pool:
        made = pool.map(lambda _: sweep(database, dataset_id, "", 6, idempotency=once), range(4))
        assert len({group.id for group in made}) == 1
    assert count(database, tables.jobs) == 6


def test_the_table_compares_the_jobs_that_have_succeeded(database, stored):
    group, rng = sweep(database, stored()), np.random.default_rng(0)
    truth = rng.integers(4, size=60)
    found = [np.where(rng.random(60) < 0.3, rng.integers(-1, 4, 60), truth) for _ in range(4)]
    for labels in found:
        succeed(database, labels, [0.5, 1.0])
    attempts.fail(database, claim(database), PendingUpdate(), "It broke.")

    def ari(i, j):
        both = (found[i] >= 0) & (found[j] >= 0)
        return adjusted_rand_score(found[i][both], found[j][both])

    table = group_table(database, group)
    expected = [[ari(i, j) for j in range(4)] + [None] * 2 for i in range(4)] + [[None] * 6] * 2
    assert table["agreement"] == [pytest.approx(row) for row in expected]
    headings, *rows = group_table_rows(table)
    first, _, _, alone, failed, queued = (dict(zip(headings, row, strict=True)) for row in rows)
    assert first == {
        **{"job_id": first["job_id"], "name": "n_clusters=3 seed=0", "n_clusters": 3, "seed": 0},
        **{"status": "succeeded", "k": 4, "stability": 0.75, "min_stability": 0.5},
        **{"imbalance": 0.5, "share_view_0": 0.75, "share_view_1": 0.25},
        **{"acc": 1.0, "nmi": 0.5, "ari": 0.25, "error": None},
        "mean_agreement": pytest.approx(np.mean([ari(0, j) for j in (1, 2, 3)])),
        "seed_agreement": pytest.approx(np.mean([ari(0, j) for j in (1, 2)])),
    }
    assert alone["seed_agreement"] is failed["k"] is queued["share_view_0"] is None
    assert (failed["error"], queued["status"]) == ("It broke.", "queued")


def test_a_large_data_set_is_compared_on_rows_from_all_over_it():
    assert compared_rows(70).tolist() == list(range(70))
    assert len(set(compared_rows(MOST_COMPARED + 1))) == MOST_COMPARED
    rows = compared_rows(20_000_000)
    assert np.bincount(rows // 2_000_000).tolist() == [500] * 10
    assert np.bincount(rows % 4).min() > 1100  # so samples in a repeating order are all seen
    assert rows[:3].tolist() == [2732, 6607, 9653]  # stored labels are of these rows


def test_retention_leaves_nothing_of_a_group(database, blobs, stored):
    group = sweep(database, dataset_id := stored(), tags=["patient 7"])
    for _ in range(6):
        succeed(database, np.arange(4))
    erase_dataset(database, blobs, "", dataset_id)
    assert get_group(database, "", group.id).dataset_id is None
    erased = erase_old(database, blobs, -60)
    next(erased)
    assert len(group_table(database, group)["rows"]) == 5
    list(erased)
    assert [count(database, t) for t in (tables.jobs, tables.groups, tables.group_results)] == [
        0
    ] * 3


def test_a_group_goes_to_another_owner_with_its_jobs(database, stored):
    once = Idempotency("key", "digest")
    anns, bobs = (sweep(database, stored(name), name, idempotency=once) for name in ("ann", "bob"))
    with pytest.raises(NotFoundError):
        get_group(database, "bob", anns.id)
    transfer(database, "ann", "bob", ["bob"])
    assert [group.id for group in list_groups(database, "bob", 9)] == [bobs.id, anns.id]
    assert replay(database, "bob", once).id == bobs.id


def test_an_edit_has_its_parents_tags_and_is_in_no_group(database, stored):
    sweep(database, stored(), tags=["a"])
    parent = list_jobs(database, "", 9)[-1]
    succeed(database, np.arange(4))
    edit = add_edit(database, Admission("", 99), parent.id, Edit.parse({"drop": [0]}))
    assert (edit.tags, edit.group_id) == (["a"], None)


def test_tags_match_whole_and_exactly_on_every_page(database, stored):
    dataset_id, odd = stored(), ["a,b", "A", "%", "_", '"a"', "\\", "é", "😀", "1", "1.0", " a"]

    def add(*tags):
        return add_job(
            database, "", dataset_id, Options(n_clusters=2), max_queued=99, tags=tags
        ).seq

    def found(*tags, limit=99, **page):
        return [job.seq for job in list_jobs(database, "", limit, tags=tags, **page)]

    older, only_a, each, newer = add("a", "b"), add("a"), [*map(add, odd)], add("b", "c", "a")
    assert [found(tag) for tag in odd] == [[seq] for seq in each]
    assert found("a") == [newer, only_a, older]
    assert found("a", "b", limit=1) == [newer]
    assert found("a", "b", limit=1, before_seq=newer) == [older]


@pytest.mark.parametrize("backend", ["sqlite"])
def test_only_its_owner_and_an_operator_reach_a_group(serve, database, stored):
    group = sweep(database, stored("ann"), "ann")
    http = serve(api_keys={x: x for x in ("ann", "bob", "op")}, operators=["op"], max_queued_jobs=5)

    def ask(owner, method, path="", **body):
        return http.request(
            method, f"/groups{path}", headers={"Authorization": f"Bearer {owner}"}, **body
        )

    for method, rest in (("GET", ""), ("GET", "/table"), ("POST", "/cancel"), ("DELETE", "")):
        assert_problem(ask("bob", method, f"/{group.id}{rest}"), 404, "no group")
    assert ask("bob", "GET").json()["groups"] == []
    body = {"dataset_id": str(group.dataset_id), "grid": {"n_clusters": [2]}}
    assert_problem(ask("bob", "POST", json=body), 404, "no data set")
    assert_problem(ask("ann", "POST", json=body | {"grid": SIX}), 422, "may queue only 5")
    assert_problem(ask("op", "DELETE", f"/{group.id}"), 403, "only read and cancel")
    assert ask("op", "POST", f"/{group.id}/cancel").json()["counts"]["cancelled"] == 6
