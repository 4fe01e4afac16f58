import numpy as np
import pytest

from harness.generated import TINY, gaussian_views
from icer_core import InputError
from icer_core.data.validation import build_dataset
from icer_core.evidence.scores import score_labels
from icer_core.experiments.evaluation import evaluate
from icer_core.options import Options

OPTIONS = Options(n_clusters=3, **TINY)


def test_each_rate_gets_its_runs_with_their_mean_and_spread():
    views, _, truth = gaussian_views(spread=1.5)
    easy, hard = evaluate(build_dataset(views, labels=truth), OPTIONS, [0, 0.6], 2)
    assert easy["mean"]["acc"] > hard["mean"]["acc"]
    accuracies = [run["acc"] for run in hard["runs"]]
    assert hard["std"]["acc"] == pytest.approx(np.std(accuracies, ddof=1))
    assert hard["std"]["acc"] > 0


def test_it_needs_labels_and_complete_data():
    views, mask, truth = gaussian_views()
    with pytest.raises(InputError, match="no true labels"):
        evaluate(build_dataset(views), OPTIONS, [0.1], 1)
    with pytest.raises(InputError, match="already lacks 30%"):
        evaluate(build_dataset(views, mask, labels=truth), OPTIONS, [0.1], 1)


def test_scores_ignore_cluster_numbers_and_unlabelled_samples():
    scores = score_labels(np.array([0, 0, 1, 1, -1, 1]), np.array([1, 1, 0, 1, 0, -1]))
    assert scores["acc"] == 0.75
