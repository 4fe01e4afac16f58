import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.numpy import load_file, save_file

from harness.generated import TINY, gaussian_views
from icer_core import ICER, InputError


@pytest.fixture(scope="module", params=["default", "paper"])
def saved(request, tmp_path_factory):
    views, mask, _ = gaussian_views()
    model = ICER(3, preset=request.param, device="cpu", **TINY).fit(views, mask=mask)
    path = tmp_path_factory.mktemp("model") / "model.safetensors"
    model.save(path)
    return model, path, views, mask


def test_a_loaded_model_answers_as_the_fitted_one(saved):
    model, path, views, mask = saved
    loaded = ICER.load(path)
    for method in ("predict_frame", "project", "sample_contributions", "outliers"):
        pd.testing.assert_frame_equal(
            *(getattr(m, method)(views, mask=mask) for m in (model, loaded))
        )
    pd.testing.assert_frame_equal(*(m.impute(views, mask=mask)["view_0"] for m in (model, loaded)))
    assert loaded.view_contributions_ == model.view_contributions_


@pytest.mark.parametrize("spoil", [lambda b: b"", lambda b: b[:-100], lambda b: pickle.dumps([1])])
def test_a_damaged_file_is_named(saved, spoil, tmp_path):
    (tmp_path / "spoilt").write_bytes(spoil(saved[1].read_bytes()))
    with pytest.raises(InputError, match="spoilt is damaged, or is not an ICER model"):
        ICER.load(tmp_path / "spoilt")


def test_a_later_format_asks_for_an_upgrade(saved, tmp_path):
    header = {"format": "icer-model", "version": "99", "written_by": "9.0"}
    save_file(load_file(saved[1]), tmp_path / "later", header)
    with pytest.raises(InputError, match=r"format 99.*Upgrade"):
        ICER.load(tmp_path / "later")


def test_refits_of_a_model_of_format_1_give_no_weight_to_a_view_that_it_left_out(tmp_path):
    tensors = load_file(Path(__file__).parents[2] / "releases/0.1.0/models/default.safetensors")
    tensors["network.trust"] = np.array([1, 1, 0.001, 1], np.float32)
    save_file(tensors, tmp_path / "old", {"format": "icer-model", "version": "1"})
    choice = ICER.load(tmp_path / "old").model_.view_choice
    weights = choice.weights(np.arange(4), torch.device("cpu")).values
    assert float(weights[2] / weights[0]) == pytest.approx(0.001)
