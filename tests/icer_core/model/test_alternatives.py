from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.metrics import adjusted_rand_score, confusion_matrix

from harness.generated import TINY, four_corners, gaussian_views, two_factors
from icer_core import ICER, IcerWarning, InputError
from icer_core.data.validation import build_dataset
from icer_core.model.fitting import fit_model
from icer_core.network.tuning import TUNING
from icer_core.options import Options


@pytest.mark.parametrize("landmarks", [5000, 150])
def test_the_other_way_to_halve_four_corners_is_an_alternative(landmarks):
    views, halves = four_corners()
    options, tuning = Options(n_clusters=2, **TINY), replace(TUNING, landmarks=landmarks)
    fit = fit_model(build_dataset(views), options, torch.device("cpu"), tuning=tuning)
    answers = [fit.labels, *(alternative["labels"] for alternative in fit.alternatives)]
    for half in halves:
        assert max(adjusted_rand_score(half, labels) for labels in answers) > 0.95
    for i, alternative in enumerate(fit.alternatives, 1):
        assert alternative["agreement"] == pytest.approx(adjusted_rand_score(*answers[: i + 1 : i]))
        assert all(adjusted_rand_score(answers[i], other) < 0.7 for other in answers[:i])
        assert alternative["number"] == i
        np.testing.assert_array_equal(
            alternative["cross_table"], confusion_matrix(fit.labels, answers[i])
        )
        assert alternative["shares"].sum() == pytest.approx(1)
    scores = [alternative["score"] for alternative in fit.alternatives]
    assert scores == sorted(scores, reverse=True)


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_clear_clusters_have_no_alternative(preset):
    views, mask, _ = gaussian_views()
    assert ICER(3, preset=preset, device="cpu", **TINY).fit(views, mask=mask).alternatives_ == []


def test_an_adopted_alternative_is_the_answer_to_every_question(tmp_path):
    views, _ = four_corners()
    main, other = (ICER(2, alternative=number, **TINY).fit(views) for number in (0, 1))
    listed = main.alternatives_[0]
    assert np.mean(other.labels_ == listed["labels"]) > 0.98
    other.save(tmp_path / "model")
    np.testing.assert_array_equal(ICER.load(tmp_path / "model").predict(views), other.labels_)
    assert other.stability(views).min() > 0.9
    assert main.compare(other)["agreement"] == pytest.approx(listed["agreement"], abs=0.05)
    back = other.alternatives_[0]
    assert (back["number"], back["score"]) == (0, -listed["score"])
    np.testing.assert_array_equal(back["labels"], main.labels_)


def test_an_alternative_can_bring_back_a_view_that_was_left_out():
    views, mask, truth = two_factors(0)
    with pytest.warns(IcerWarning, match="left out"):
        main = ICER(len(set(truth)), **TINY).fit(views, mask=mask)
    [number] = (a["number"] for a in main.alternatives_ if "view_2" in a["views"])
    with pytest.warns(IcerWarning, match="used all the same"):
        other = main.set_params(alternative=number).fit(views, mask=mask)
    assert adjusted_rand_score(truth, other.labels_) > 0.95
    assert other.contributions_[2] > 0.1
    needed = other.ablation(views, mask=mask).loc["view_2"]
    assert needed["changed_by_chance"] < 0.05 < 0.3 < needed["changed"]


def test_an_alternative_that_there_is_not_is_refused():
    views, mask, _ = gaussian_views()
    with pytest.raises(InputError, match="alternative is 1, but this fit has no alternatives"):
        ICER(3, alternative=1, **TINY).fit(views, mask=mask)
    with pytest.raises(InputError, match="paper's preset has no alternatives"):
        ICER(3, alternative=1, preset="paper").fit(views, mask=mask)
