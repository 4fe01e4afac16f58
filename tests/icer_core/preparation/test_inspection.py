import json
from collections import Counter

import numpy as np
import pytest
from pydantic import TypeAdapter
from scipy import sparse

from icer.terminal.inspection_text import inspection_text
from icer_core import read_dataset
from icer_core.data.inspection import MAX_PATTERNS, Inspection
from icer_core.data.validation import build_dataset
from icer_core.preparation.inspection import inspect_dataset


@pytest.mark.parametrize("n_views", [1, 3, 32])
def test_overlap_and_patterns_agree_with_counting_by_hand(n_views):
    mask = np.random.default_rng(n_views).random((200, n_views)) < 0.6
    seen = inspect_dataset(build_dataset([np.ones((200, 2))] * n_views, mask))
    assert seen["overlap"] == (mask.T.astype(int) @ mask).tolist()
    counts = Counter(tuple(f"view_{v}" for v in np.flatnonzero(row)) for row in mask)
    assert seen["n_patterns"] == len(counts)
    patterns = [(tuple(pattern["views"]), pattern["n_samples"]) for pattern in seen["patterns"]]
    assert patterns == counts.most_common(MAX_PATTERNS)


def test_an_inspection_extends_the_summary_and_passes_through_json():
    dataset = build_dataset([np.eye(7)], sample_ids=list("abcdefg"), labels=[0, 1] * 3 + [5])
    seen = inspect_dataset(dataset)
    assert TypeAdapter(Inspection).validate_json(json.dumps(seen), strict=True) == seen
    assert dataset.summary().items() <= seen.items()
    assert (seen["first_sample_ids"], seen["n_classes"]) == (list("abcde"), 3)


def test_a_preview_shows_the_corner_with_its_names_range_and_kind(tmp_path):
    genes = "".join(f"g{j}a,{j},{j}.1\n" for j in range(1, 9))
    (path := tmp_path / "rna.csv").write_text(f"gene,s1,s2\ng0a,-7,NA\n{genes}__no_feature,90,80\n")
    inspection = read_dataset(path).inspection()
    assert inspection["previews"][0]["recipe"]["words"] in inspection_text(inspection)
    del inspection["previews"][0]["recipe"]
    assert inspection["previews"] == [
        {
            "name": "rna",
            "file": "rna",
            "axis": "columns",
            "sample_ids": ["s1", "s2"],
            "feature_names": ["g0a", "g1a", "g2a", "g3a", "g4a"],
            "values": [[-7, 1, 2, 3, 4], [None, 1.1, 2.1, 3.1, 4.1]],
            "low": -7,
            "high": 8.1,
            "kind": "continuous",
        }
    ]
    assert [(x["file"], x["name"], x["axis"]) for x in inspection["set_aside"]] == [
        ("rna", "__no_feature", "rows")
    ]
    lines = [line.split() for line in inspection_text(inspection).splitlines()]
    assert ["s2", "NA", "1.1", "2.1", "3.1", "4.1"] in lines
    assert ["rna", "__no_feature"] in [line[:2] for line in lines]


def test_the_range_of_a_sparse_view_has_its_zeros():
    [preview] = inspect_dataset(build_dataset([sparse.csr_array(np.eye(3))]))["previews"]
    assert (preview["low"], preview["high"], preview["kind"], preview["file"]) == (
        0,
        1,
        "binary",
        None,
    )
