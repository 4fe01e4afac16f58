import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from icer_app.store import attempts, children, erasure, installation
from icer_app.store.attempts import PendingUpdate
from icer_app.store.errors import NotFoundError, QueueFullError, StateError
from icer_app.store.jobs import Admission, get_job, list_jobs
from icer_app.store.keys import result_key
from icer_app.store.result_files import labels_in, store_files
from icer_app.store.usage import read_usage
from icer_app.sweeper import sweep
from icer_core.reports.edits import Edit
from icer_core.reports.jobs import KINDS
from tests.support.jobs import claim, queue_job, result, stored_files

TERMS = Admission("", max_queued=9)
SAMPLE_IDS = [f"s{i}" for i in range(60)]


def succeed(database, blobs, attempt, file="model.safetensors"):
    files = store_files(blobs, attempt.stem, {file: lambda path: path.write_bytes(b"stored")})
    assert attempts.succeed(database, attempt, PendingUpdate(), result(SAMPLE_IDS) | files)
    return get_job(database, "", attempt.job_id)


@pytest.fixture
def parent(database, blobs):
    installation.bind(database, blobs)
    queue_job(database, blobs)
    return succeed(database, blobs, claim(database))


def queue_edit(database, blobs, parent):
    with children.labels_kept(database, blobs, parent):
        return children.add_edit(database, TERMS, parent.id, Edit.parse({"merge": [[0, 1]]}))


def ask(database, parent, terms=TERMS, **question):
    return children.ensure_analysis(database, terms, parent.id, "differential", question)


def files_of(settings, job):
    return [key for key in stored_files(settings.data_dir) if key.startswith(f"results/{job.id}")]


def sweep_old(settings, database, blobs):
    for key in stored_files(settings.data_dir):
        os.utime(settings.data_dir / key, (0, 0))
    list(sweep(database, blobs, settings))


def test_a_deleted_parents_files_stay_until_its_last_child_has_ended(
    settings, database, blobs, parent
):
    first, second = (queue_edit(database, blobs, parent) for _ in range(2))
    running = claim(database)
    assert len(list(erasure.erase_old(database, blobs, 0))) == 1  # the parent, by retention
    sweep_old(settings, database, blobs)
    assert len(files_of(settings, parent)) == 2
    assert labels_in(blobs, running.source["stem"]).tolist() == result(SAMPLE_IDS)["labels"]

    child = succeed(database, blobs, running)
    erasure.release_source(database, blobs, running.parent_id, running.source)
    assert len(files_of(settings, parent)) == 2
    erasure.erase_job(database, blobs, "", second.id)
    assert files_of(settings, parent) == []
    assert (child.id, child.parent_id, child.family_id) == (first.id, parent.id, parent.id)
    assert child.dataset_id == parent.dataset_id
    erasure.erase_job(database, blobs, "", child.id)
    assert stored_files(settings.data_dir) == []


def test_the_sweep_takes_the_files_that_an_ended_child_kept(settings, database, blobs, parent):
    child = queue_edit(database, blobs, parent)
    erasure.erase_job(database, blobs, "", parent.id)
    installation.adopt(
        database, blobs, sweep=False
    )  # binding anew does not take them for another's
    attempts.cancel(database, "", child.id)
    sweep_old(settings, database, blobs)
    assert files_of(settings, parent) == []


@pytest.mark.parametrize("backend", ["sqlite"])
def test_an_edit_that_comes_too_late_leaves_nothing(settings, database, blobs, parent):
    def erase_and_add():
        with children.labels_kept(database, blobs, parent):
            erasure.erase_job(database, blobs, "", parent.id)
            blobs.write(
                result_key(parent.file_stem, "labels.safetensors"), lambda path: path.touch()
            )
            children.add_edit(database, TERMS, parent.id, Edit.parse({"drop": [0]}))

    with pytest.raises(NotFoundError):
        erase_and_add()
    assert stored_files(settings.data_dir) == []


def test_a_question_is_queued_once_and_anew_after_a_cancel_or_a_failure(database, parent):
    with ThreadPoolExecutor(4) as pool:
        (first,) = set(pool.map(lambda _: ask(database, parent, against=None).id, range(8)))
    attempts.cancel(database, "", first)
    second = ask(database, parent, against=None).id
    attempts.fail(database, claim(database), PendingUpdate(), "It broke.")
    third = ask(database, parent, against=None).id
    assert len({first, second, third, ask(database, parent, against=1).id}) == 4
    assert (
        children.find_analysis(database, parent.id, "differential", {"against": None}).id == third
    )
    with pytest.raises(QueueFullError):
        ask(database, parent, Admission("", max_queued=2), against=2)
    with pytest.raises(NotFoundError):
        ask(database, parent, Admission("another", max_queued=9), against=2)


def test_analyses_are_listed_when_asked_and_go_with_their_parent(settings, database, blobs, parent):
    ask(database, parent, against=None)
    answered = succeed(database, blobs, claim(database), "refits.safetensors")
    assert ask(database, parent, against=1).source["earlier"]["stem"] == answered.file_stem
    late = claim(database)
    assert [job.id for job in list_jobs(database, "", 9)] == [parent.id]
    assert len(list_jobs(database, "", 9, kinds=KINDS, parent_id=parent.id)) == 2
    (usage,) = read_usage(database)
    assert (usage.jobs, usage.running) == (1, 1)

    erasure.erase_job(database, blobs, "", parent.id)
    assert not attempts.succeed(database, late, PendingUpdate(), {})
    assert list_jobs(database, "", 9, kinds=KINDS) == []
    assert stored_files(settings.data_dir) == []


@pytest.mark.parametrize("backend", ["sqlite"])
def test_a_refit_needs_the_data_set_and_keeps_it_from_being_deleted(database, blobs, parent):
    child = queue_edit(database, blobs, parent)
    with pytest.raises(StateError, match="still needs the data set"):
        erasure.erase_dataset(database, blobs, "", parent.dataset_id)
    attempts.cancel(database, "", child.id)
    erasure.erase_dataset(database, blobs, "", parent.dataset_id)
    with pytest.raises(StateError, match="data set has been deleted"):
        queue_edit(database, blobs, parent)
    with pytest.raises(StateError, match="data set has been deleted"):
        ask(database, parent, against=None)
