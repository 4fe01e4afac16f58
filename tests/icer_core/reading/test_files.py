"""Files that are damaged, too large or of another kind, and what reading imports."""

import gzip
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import h5py
import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.lib import format as npy
from scipy import io, sparse

from icer_app.uploads.ingest import read_upload
from icer_core import InputError, LimitError, read_dataset
from icer_core.options import Options
from icer_core.reading.options import ReadOptions
from tests.icer_core.reading.support import assert_refused, cell, normal, npz, save_to_mat, text


@pytest.mark.parametrize("suffix", ["npz", "npy", "mat", "parquet", "xlsx", "h5ad", "h5mu"])
def test_a_file_that_is_not_what_its_name_says_is_refused(suffix):
    assert_refused(text(f"data.{suffix}", "<html>Not found</html>\n" * 9), f"data.{suffix} is not")


def test_an_absent_or_empty_file_is_refused():
    assert_refused("absent.csv", "absent.csv", "No such file")
    assert_refused(text("data.npz", ""), "empty")
    assert_refused([], "no files")


@pytest.mark.parametrize("name", ["data.npz", "five.mat", "seven.mat", "a.csv.gz"])
def test_a_file_that_was_cut_short_is_refused(name):
    npz(a=normal(50, 9))
    io.savemat("five.mat", {"a": normal(50, 9)})
    save_to_mat("seven.mat", {"a": normal(50, 9)})
    np.savetxt("a.csv.gz", normal(50, 9))
    Path(name).write_bytes(Path(name).read_bytes()[:-200])
    assert_refused(name, name, "cut short")


def test_other_formats_are_named():
    assert_refused(text("views.rds", "X"), "R's own format", "write.csv")
    assert_refused(text("views.pkl", "X"), "pickle")
    assert_refused(text("views.mat", "# Created by Octave 7"), "save -v7")
    assert_refused(text("views.tar", "X"), "Unpack")
    with h5py.File("views.h5", "w") as file:
        file["a"] = normal(3, 2)
    assert_refused("views.h5", "neither AnnData nor MuData")


def test_pickled_arrays_are_never_loaded():
    assert_refused(npz(view_0=np.array([{}])), "'view_0'", "pickled")
    np.save("a.npy", np.array([{}]))
    assert_refused("a.npy", "pickled")


def test_a_header_that_declares_more_than_is_there_is_refused():
    with zipfile.ZipFile("data.npz", "w") as archive, archive.open("a.npy", "w") as member:
        npy.write_array_header_1_0(
            member, {"descr": "<f4", "fortran_order": False, "shape": (10**7,) * 2}
        )
    assert_refused("data.npz", "'a'", "declares shape")


def test_a_member_that_comes_twice_is_refused():
    with zipfile.ZipFile(npz(a=normal(3, 2)), "a") as archive:
        archive.writestr("a", archive.read("a.npy"))
    assert_refused("data.npz", "'a' twice")


def test_a_sparse_matrix_with_indices_out_of_range_is_refused():
    npz(format="csr", shape=(2, 2), data=[1.0], indices=[10**6], indptr=[0, 1, 1])
    assert_refused("data.npz", "sparse matrix", "damaged")


def test_a_small_file_that_would_swell_is_refused():
    zeros = np.zeros((1024, 1024), np.uint8)
    np.savez_compressed("a.npz", a=zeros)
    io.savemat("five.mat", {"X": cell(zeros)}, do_compression=True)
    save_to_mat("seven.mat", {"X": cell(zeros)})
    Path("a.csv.gz").write_bytes(gzip.compress(b"0,0\n" * 2**20))
    sparse.save_npz("b.npz", sparse.coo_array((10**9, 5)))
    text("long.csv", "sample,feature,value\n" + "".join(f"s{i},f{i},1\n" for i in range(1024)))
    for name in ("a.npz", "five.mat", "seven.mat", "a.csv.gz", "b.npz", "long.csv"):
        assert_refused(name, name, "2,097,152", error=LimitError, max_bytes=2**21)


@pytest.mark.parametrize("form", ["text", "dictionary", "prefixes", "lists"])
def test_a_text_that_parquet_stores_once_is_counted_before_it_is_repeated(form):
    texts = pa.DictionaryArray.from_arrays(np.zeros(2000, np.int32), ["x" * 20_000])
    column = pa.ListArray.from_arrays(range(2001), texts) if form == "lists" else texts
    layout = {"store_schema": form == "dictionary"}
    if form == "prefixes":
        column, layout = (
            texts.cast(pa.string()),
            {
                "use_dictionary": False,
                "column_encoding": "DELTA_BYTE_ARRAY",
                "write_batch_size": 2000,
                "data_page_size": 2**30,
            },
        )
    pq.write_table(pa.table({"s": column}), "a.parquet", **layout)
    pool, before = pa.default_memory_pool(), pa.default_memory_pool().total_bytes_allocated()
    assert_refused("a.parquet", "a.parquet", error=LimitError, max_bytes=2**20)
    assert pool.total_bytes_allocated() - before < 2000 * 20_000 * (
        3 if form == "prefixes" else 0.1
    )


def test_a_stray_cell_far_out_in_a_sheet_is_named():
    book = openpyxl.Workbook()
    book.active.append(["id", "a"]), book.active.append(["s1", 1])
    book.active["XFD1000000"].number_format = "0.0"
    book.save("a.xlsx")
    assert read_dataset("a.xlsx").n_samples == 1
    book.active["ZZ17000"] = 1
    book.save("a.xlsx")
    assert_refused("a.xlsx", "ZZ17000", "stray")
    assert_refused("a.xlsx", "ZZ17000", "stray", max_bytes=10**8)


def test_an_upload_is_unpacked_in_its_own_folder(monkeypatch):
    Path("a.csv.gz").write_bytes(gzip.compress(b"0,0\n" * 2**18))
    monkeypatch.setattr(tempfile, "tempdir", "absent")
    with pytest.raises(LimitError):
        read_upload([Path("a.csv.gz")], {}, 2**19)
    assert [path.name for path in Path().iterdir()] == ["a.csv.gz"]


def test_hdf5_that_points_to_another_file_is_refused():
    save_to_mat("other.mat", {"a": normal(5, 2)})
    save_to_mat("data.mat", {"b": normal(5, 2)})
    with h5py.File("data.mat", "a") as file:
        file["a"] = h5py.ExternalLink("other.mat", "a")
    assert_refused("data.mat", "'a'", "link")


def test_two_views_of_one_name_are_refused():
    assert_refused([text("a.csv", "id,p\ns1,1\n"), text("a.tsv", "id\tq\ns1\t1\n")], "named 'a'")


@pytest.mark.parametrize("option", ["views", "ignore", "id_column", "labels_from", "mask_from"])
def test_an_option_that_names_nothing_is_refused(option):
    assert_refused(npz(rna=normal(5, 2)), f"{option} names 'rnb'", "'rna'", **{option: "rnb"})


def test_options_parse_from_text_and_explain_their_faults():
    options = ReadOptions.parse({"samples_in": "rows, b=columns", "header_row": "2", "views": None})
    assert (options.samples_in, options.header_row) == ({"*": "rows", "b": "columns"}, 2)
    with pytest.raises(InputError, match="did you mean 'ignore'"):
        read_dataset("a.csv", ignored="x")
    with pytest.raises(InputError, match="encoding is 'zip'"):
        ReadOptions.parse({"encoding": "zip"})


def test_no_reading_option_clashes_with_another_field():
    taken = {*Options.model_fields, "file", "name", "dataset_id", "labels", "annotations"}
    assert taken & set(ReadOptions.model_fields) == {"view_kinds"}


def test_a_library_is_imported_only_when_its_format_comes():
    script = """if True:
        import sys, icer_core, icer_core.reading.options
        heavy = {"numpy", "pyarrow", "h5py", "torch", "pandas"}
        def loaded(): print(sorted(heavy & set(sys.modules)))
        loaded()
        icer_core.read_dataset("data.npz")
        loaded()
        import pandas
        before = pandas.get_option("future.infer_string")
        icer_core.read_dataset("data.mat")
        print(pandas.get_option("future.infer_string") == before, "torch" in sys.modules)
    """
    npz(a=normal(5, 2), sample_ids=list("abcde"))
    io.savemat("data.mat", {"a": normal(5, 2)})
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.splitlines() == ["[]", "['numpy']", "True False"]
