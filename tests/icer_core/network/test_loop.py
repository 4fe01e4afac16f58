import pytest

from harness.generated import gaussian_views
from icer_core import ICER


def progress_of(n_clusters=3, **options):
    views, mask, _ = gaussian_views()
    reports = []
    model = ICER(n_clusters, device="cpu", **options)
    return model.fit(views, mask=mask, callback=lambda p, _: reports.append(p)), reports


def test_an_easy_fit_stops_early_and_its_progress_covers_every_step():
    model, reports = progress_of()
    options, fractions = model.model_.options, [report["fraction"] for report in reports]
    assert reports[-1]["epoch"] == reports[-1]["epochs"] == model.history_[-1]["epoch"]
    assert reports[-1]["epoch"] < options.epochs
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1
    assert len({r["fraction"] for r in reports if r["stage"] == "clustering"}) > 2
    assert reports[-1]["imbalance"] == model.imbalance_
    assert len(model.history_) >= 10


@pytest.mark.parametrize("n_clusters", [3, "auto"])
def test_the_shares_move_from_the_first_tenth_of_a_fit_on(n_clusters):
    model, reports = progress_of(n_clusters)
    assert all(r["imbalance"] is not None for r in reports if r["fraction"] >= 0.1)
    assert len({point["imbalance"] for point in model.history_}) >= 8


@pytest.mark.parametrize(
    "options", [{"epochs": 23}, {"pretrain_epochs": 9}, {"early_stopping": False}]
)
def test_whoever_sets_the_epochs_gets_that_many(options):
    _, reports = progress_of(steps_per_epoch=1, **options)
    stages = [report["stage"] for report in reports]
    assert stages.count("training") == options.get("epochs", 40)
    assert stages.count("pretraining") == options.get("pretrain_epochs", 120)
