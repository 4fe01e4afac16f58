"""Edits and analyses on separate workers, with Postgres and Redis."""

from harness.servers import wait_for
from harness.workload import submit, succeeded
from tests.support.jobs import stored_files
from tests.support.stacks import running_stack


def test_a_queued_edit_survives_the_deletion_of_its_parent(request, tmp_path):
    with running_stack(request, "distributed", tmp_path) as stack:
        http, trainer = stack.http, stack.start_trainer()
        parent = submit(http)
        parent_id = succeeded(http, parent)["id"]
        labels = http.get(f"{parent}/labels").json()["labels"]

        trainer.process.terminate()
        trainer.process.wait()
        child = http.post(f"{parent}/edits", json={"merge": [[0, 1]]}).headers["Location"]
        http.delete(parent).raise_for_status()
        stack.start_trainer()

        assert succeeded(http, child)["parent"] == parent_id
        assert http.get(f"{child}/labels").json()["labels"] == [k // 2 for k in labels]
        wait_for(lambda: parent_id not in str(stored_files(tmp_path / "data")), "its files to go")
        assert len(http.get(f"{child}/ablation").raise_for_status().json()["ablation"]) == 2
        http.delete(child).raise_for_status()
        assert stored_files(tmp_path / "data") == []
