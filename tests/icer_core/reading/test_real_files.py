"""Files of the field, as their authors saved them. They are not part of the repository."""

from pathlib import Path

import pytest

from icer_core import read_dataset
from tests.icer_core.reading.support import assert_refused, says, sizes

FORMATS = Path(__file__).resolve().parents[4] / "shared" / "formats"
pytestmark = pytest.mark.skipif(not FORMATS.is_dir(), reason="The real files are not here.")

NEWS = [3560, 3631, 3068]
EXPECTED = {
    "mat/synthetic3d.mat": (600, [3, 3, 3], None, 3),
    "mat/Wikipedia-test.mat": (693, [128, 10], None, 10),
    "mat/3-sources.mat": (169, NEWS, None, 6),
    "mat/3sources3vbigRnSp.mat": (169, NEWS, None, 6),
    "mat/3sources3vbigRnSp*.mat": (169, NEWS, [119, 119, 119], 6),
    "mat/BBC.mat": (685, [4659, 4633, 4665, 4684], None, 5),
    "mat/BBCSport.mat": (544, [3183, 3203], None, 5),
    "mat/Data_3Sources.mat": (416, NEWS, [352, 302, 294], 6),
    "mat/BDGP_fea_Per0.5.mat": (2500, [1000, 500, 250], [1853, 1877, 1871], 5),
    "tcga-brca/*.csv": (220, [184, 200, 142], [220, 220, 150], 3),
    "nutrimouse/*.csv": (40, [120, 21], None, None),
    "intersim/*.txt": (500, [131, 160], None, None),
}


def read(pattern):
    return read_dataset(*sorted(FORMATS.glob(pattern)))


@pytest.mark.parametrize("pattern", EXPECTED)
def test_a_real_file_reads_with_no_option(pattern):
    n_samples, n_features, n_observed, n_classes = EXPECTED[pattern]
    dataset = read(pattern)
    assert dataset.n_samples == n_samples
    assert [size[1] for size in sizes(dataset)] == n_features
    assert [size[2] for size in sizes(dataset)] == (n_observed or [n_samples] * len(n_features))
    assert dataset.inspection()["n_classes"] == n_classes


def test_what_was_set_aside_is_named():
    assert says(read("mat/BDGP*").warnings, "'MissingStatus'", "ignored")
    assert says(read("mat/3sources3v*").warnings, "'folds'", "10 masks", "first")
    assert_refused(FORMATS.glob("mat/*percentDel*"), "no views", "only masks")


def test_the_tcga_tables_keep_their_patients_and_names():
    dataset = read("tcga-brca/*.csv")
    assert dataset.view_names == ["mirna", "mrna", "protein"]
    assert dataset.sample_ids[0] == "A0FJ"
    assert dataset.class_names[dataset.labels[0]] == "Basal"
    assert dataset.feature_names[2][0] == "14-3-3_epsilon"
    assert dataset.warnings == ()
