import numpy as np

from icer_core.evidence.warnings import about_labels

LABELS = np.arange(600) % 3


def test_clusters_that_follow_the_gaps_bring_a_warning_that_names_the_view():
    mask = np.random.default_rng(0).random((600, 2)) > 0.3
    assert about_labels(["rna", "protein"], LABELS, mask, 3) == []
    mask[LABELS == 1, 1] = False
    (message,) = about_labels(["rna", "protein"], LABELS, mask, 3)
    assert "follow the gaps in 'protein':" in message


def test_empty_clusters_are_counted():
    (message,) = about_labels(["rna"], LABELS, np.ones((600, 1), bool), 5)
    assert message.startswith("Only 3 of the 5 clusters")
