"""A stored file that has changed is named, and never served or trained on."""

from uuid import UUID

import pytest

from harness.workload import QUICK, submit, succeeded
from icer_app.store.checksums import check_file
from icer_app.store.errors import DamageError
from tests.support.problems import assert_problem


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[-20] ^= 1
    path.write_bytes(content)


def test_each_damaged_file_is_named(live):
    address = submit(live.http)
    job = succeeded(live.http, address)
    routes = {"model": "model", "embedding": "embedding", "findings": "report"}
    for name, route in routes.items():
        [path] = live.folder.glob(f"results/{UUID(job['id'])}.*.{name}.*")
        flip_a_bit(path)
        assert_problem(live.http.get(f"{address}/{route}"), 500, path.name, "damaged")
    flip_a_bit(path := live.folder / f"datasets/{job['dataset_id']}.safetensors")
    again = live.http.post("/jobs", data=QUICK | {"dataset_id": job["dataset_id"]})
    assert_problem(again, 500, path.name, "damaged")
    assert live.http.get(f"{address}/labels").is_success
    live.http.delete(address).raise_for_status()


def test_a_file_with_no_checksum_is_still_refused_if_it_is_cut_short(live, tmp_path):
    (path := tmp_path / "model").write_bytes(live.http.get(f"{live.address}/model").content[:-1])
    with pytest.raises(DamageError, match=r"old\.safetensors"):
        check_file(path, "old.safetensors", None)
