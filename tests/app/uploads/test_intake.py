import gzip
import io
import multiprocessing
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor, as_completed

import numpy as np
import psutil
import pytest
from numpy.lib import format as npy

from harness.generated import three_blobs
from harness.servers import wait_for
from harness.workload import QUICK, npz, post_job
from tests.support.jobs import stored_files
from tests.support.problems import assert_problem

on_sqlite = pytest.mark.parametrize("backend", ["sqlite"])


def changed(**arrays):
    return npz(three_blobs() | arrays)


def giant_header():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive, archive.open("view_0.npy", "w") as member:
        header = {"descr": "<f4", "fortran_order": False, "shape": (10**7, 10**7)}
        npy.write_array_header_1_0(member, header)
    return file.getvalue()


def zeros(n_bytes):
    """A small file that holds a view of this size as float32."""
    return npz({"view_0": np.zeros((1024, n_bytes // 4096), np.uint8)})


def serve_with_helper(serve, **settings):
    """A gateway that has read one upload, and its only helper process."""
    others = set(multiprocessing.active_children())
    http = serve(**settings)
    assert post_job(http, b"").status_code == 422
    [helper] = set(multiprocessing.active_children()) - others
    return http, psutil.Process(helper.pid)


BAD_FILES = {
    "empty": (b"", ["empty"]),
    "cut short": (changed()[:500], ["cut short"]),
    "pickled": (changed(view_1=np.array([{}], dtype=object)), ["'view_1'", "pickled"]),
    "giant header": (giant_header(), ["'view_0'", "declares shape"]),
    "row counts": (changed(view_1=np.ones((59, 2))), ["'view_1' has 59 rows"]),
    "mask shape": (changed(mask=np.ones((60, 5))), ["mask", "(60, 5)"]),
    "infinite": (changed(view_1=np.full((60, 2), np.inf)), ["'view_1'", "infinite"]),
    "long ID": (changed(sample_ids=["x" * 1001, *map(str, range(59))]), ["1,001 characters"]),
    "K above N": (npz({"view_0": np.eye(2)}), ["n_clusters is 3", "fewer clusters"]),
}
SUGGESTED = {"row counts": ["ignore", "samples_in"], "long ID": ["id_column"]}


@pytest.mark.parametrize("fault", BAD_FILES)
def test_a_bad_file_is_refused_and_leaves_nothing(http, data_dir, fault):
    content, phrases = BAD_FILES[fault]
    answer = post_job(http, content)
    assert_problem(answer, 422, *phrases, suggests=SUGGESTED.get(fault, ()))
    assert "allow_pickle" not in answer.text
    assert stored_files(data_dir) == http.get("/jobs").json()["jobs"] == []


@on_sqlite
def test_a_good_file_leaves_one_data_set_whatever_its_name(serve, settings):
    http, names = serve(), ["../../../up.npz", "C:\\data\\up.npz", "..", "é" * 300 + ".npz"]
    for name in names:
        assert http.post("/jobs", files={"file": (name, changed())}, data=QUICK).status_code == 202
    folders = [file.partition("/")[0] for file in stored_files(settings.data_dir)]
    assert folders == ["datasets"] * len(names)
    assert list(settings.data_dir.parent.rglob("*.npz")) == []


@on_sqlite
def test_each_limit_on_shape_and_options_is_named(serve, settings):
    http = serve(max_samples=60, max_features=6, max_views=2, max_clusters=3)
    too_wide, too_many = changed(view_1=np.ones((60, 7))), npz({v: np.eye(4, 5) for v in "abc"})
    assert_problem(post_job(http, npz(three_blobs(61))), 413, "61 samples", "ICER_MAX_SAMPLES")
    assert_problem(post_job(http, too_wide), 413, "'view_1' has 7", "ICER_MAX_FEATURES")
    assert_problem(post_job(http, too_many), 413, "3 views", "ICER_MAX_VIEWS")
    assert_problem(post_job(http, fields={"n_clusters": 4}), 422, "is 3", "ICER_MAX_CLUSTERS")
    assert stored_files(settings.data_dir) == []
    assert post_job(http).status_code == 202


@on_sqlite
def test_a_large_request_is_refused_with_or_without_a_length(serve):
    http = serve(max_upload_bytes=1000)
    request = http.build_request("POST", "/jobs", files={"file": changed()}, data=QUICK)
    assert_problem(http.send(request), 413, "1,000 bytes", "ICER_MAX_UPLOAD_BYTES")
    headers = {"Content-Type": request.headers["Content-Type"]}
    chunked = http.post("/jobs", content=iter([request.read()]), headers=headers)
    assert_problem(chunked, 413, "ICER_MAX_UPLOAD_BYTES")


@on_sqlite
def test_a_refused_gzip_or_zip_leaves_no_temporary_file(serve, settings, tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    http, large, ragged = serve(max_decoded_bytes=2**20), b"0,0\n" * 2**19, b"a,b\n1,2\n3,4\n5,6,7"
    for content, status in ((large, 413), (ragged, 422)):
        with zipfile.ZipFile(zipped := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("a.csv", content)
        for file in (("a.csv.gz", gzip.compress(content)), ("a.zip", zipped.getvalue())):
            assert http.post("/datasets", files={"file": file}).status_code == status
    assert stored_files(settings.data_dir) == []
    assert not [path for path in temporary.rglob("*") if path.is_file()]


@on_sqlite
def test_a_file_that_swells_is_refused(serve, settings):
    answer = post_job(serve(max_decoded_bytes=2**20), zeros(2**21))
    assert_problem(answer, 413, "'view_0'", "ICER_MAX_DECODED_BYTES")
    assert stored_files(settings.data_dir) == []


@on_sqlite
@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the limit.")
def test_a_helper_out_of_memory_refuses_only_that_file(serve):
    http = serve(helper_memory_bytes=2**29)
    assert_problem(post_job(http, zeros(2**29)), 413, "ICER_HELPER_MEMORY_BYTES")
    assert post_job(http).status_code == 202


@on_sqlite
def test_a_slow_file_is_given_up(serve, settings):
    answer = post_job(serve(helper_seconds=0.001), zeros(2**29))
    assert_problem(answer, 413, "ICER_HELPER_SECONDS")
    assert stored_files(settings.data_dir) == []


@on_sqlite
def test_a_full_backlog_is_a_429(serve):
    http, helper = serve_with_helper(serve, helper_backlog=1)
    helper.suspend()
    with ThreadPoolExecutor() as pool:
        answers = as_completed([pool.submit(post_job, http) for _ in range(2)])
        refused = next(answers).result()
        helper.resume()
        assert next(answers).result().status_code == 202
    assert_problem(refused, 429, "ICER_HELPER_BACKLOG")
    assert refused.headers["Retry-After"]


@on_sqlite
def test_uploads_go_on_after_a_helper_is_killed(serve):
    http, helper = serve_with_helper(serve)
    helper.kill()
    wait_for(lambda: not helper.is_running(), "the pool to notice")
    first = post_job(http)
    assert first.status_code in (202, 503)
    assert post_job(http).status_code == 202
