import numpy as np
import pytest
import torch

from harness.generated import TINY, gaussian_views
from icer_core import ICER
from icer_core.equations.curriculum import EPSILON, curriculum_factor, step_by_view


def test_the_factor_ramps_up_and_then_holds():
    psi = np.array([0.75, 0.25])
    full = np.array([0.0625, 0.5625]) + EPSILON
    np.testing.assert_allclose(curriculum_factor(psi, 5, 10), full / 2)
    np.testing.assert_allclose(curriculum_factor(psi, 30, 10), full)


def test_a_weak_view_takes_larger_steps_under_adam():
    gamma = torch.from_numpy(curriculum_factor(np.array([0.9, 0.1]), 1, 1)).float()

    def distances(by_step):
        weights = torch.zeros(2, 3, 3, requires_grad=True)
        adam = torch.optim.Adam([weights], lr=1e-3)
        for _ in range(5):
            adam.zero_grad()
            ((1 if by_step else gamma) * (weights - 5).square().sum(dim=(1, 2))).sum().backward()
            step_by_view(adam.step, [weights], gamma if by_step else torch.ones(2))
        return weights.detach().mean(dim=(1, 2)).tolist()

    strong, weak = distances(by_step=True)
    assert weak / strong == pytest.approx(float(gamma[1] / gamma[0]), rel=0.01)
    strong, weak = distances(by_step=False)  # Adam cancels the same factor on the loss
    assert weak / strong == pytest.approx(1, rel=0.01)


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_in_a_fit_the_view_with_the_smaller_share_moves_further(preset):
    views, mask, _ = gaussian_views(n_views=2, rate=0)
    mask[80:, 1] = False

    def moved(vacl):
        # So small a step leaves the gradients, and with them Adam's own steps, the same.
        options = {**TINY, "pretrain_epochs": 0, "preset": preset, "vacl": vacl}
        start, end = (
            ICER(3, learning_rate=rate, **options).fit(views, mask=mask) for rate in (1e-12, 1e-5)
        )
        change = (
            end.model_.predictor.network.encoder.weights[1]
            - start.model_.predictor.network.encoder.weights[1]
        )
        return end, change.detach().abs().mean(dim=(1, 2)).numpy()

    (model, with_vacl), (plain, without) = moved(True), moved(False)
    assert model.contributions_[1] < model.contributions_[0]
    strong, weak = with_vacl / without
    assert weak > 2 * strong
    assert plain.history_[-1]["curriculum"] == [1, 1]
