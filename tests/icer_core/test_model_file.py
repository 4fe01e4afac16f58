import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file, save_file

from icer_core import ICER, InputError
from tests.icer_core.clusters import TINY, gaussian_views

STORED = Path(__file__).parent / "stored"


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
    for method in ("predict_frame", "project", "sample_contributions"):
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


@pytest.mark.filterwarnings("ignore:1 of 12 samples have no view")
@pytest.mark.parametrize("path", sorted(STORED.glob("*.safetensors")), ids=lambda path: path.name)
def test_a_model_of_each_released_format_gives_the_answers_that_it_gave(path):
    """The stored files are never made anew: a new format adds its own."""
    model, stored = ICER.load(path), np.load(path.with_suffix(".npz"))
    views = {name: stored[name] for name in model.view_names_}
    np.testing.assert_allclose(model.predict_frame(views), stored["predicted"], atol=1e-3)
    np.testing.assert_allclose(model.project(views), stored["projected"], atol=1e-3)
    np.testing.assert_allclose(model.impute(views)["continuous"], stored["imputed"], atol=1e-3)
