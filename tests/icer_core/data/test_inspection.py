import json
from collections import Counter

import numpy as np
import pytest
from pydantic import TypeAdapter

from icer_core.data.inspection import MAX_PATTERNS, Inspection
from icer_core.data.validation import build_dataset


@pytest.mark.parametrize("n_views", [1, 3, 32])
def test_overlap_and_patterns_agree_with_counting_by_hand(n_views):
    mask = np.random.default_rng(n_views).random((200, n_views)) < 0.6
    seen = build_dataset([np.ones((200, 2))] * n_views, mask).inspection()
    assert seen["overlap"] == (mask.T.astype(int) @ mask).tolist()
    counts = Counter(tuple(f"view_{v}" for v in np.flatnonzero(row)) for row in mask)
    assert seen["n_patterns"] == len(counts)
    patterns = [(tuple(pattern["views"]), pattern["n_samples"]) for pattern in seen["patterns"]]
    assert patterns == counts.most_common(MAX_PATTERNS)


def test_an_inspection_extends_the_summary_and_passes_through_json():
    dataset = build_dataset([np.eye(7)], sample_ids=list("abcdefg"), labels=[0, 1] * 3 + [5])
    seen = dataset.inspection()
    assert TypeAdapter(Inspection).validate_json(json.dumps(seen), strict=True) == seen
    assert dataset.summary().items() <= seen.items()
    assert (seen["first_sample_ids"], seen["n_classes"]) == (list("abcde"), 3)
