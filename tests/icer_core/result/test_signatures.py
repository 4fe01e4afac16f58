import numpy as np
import pandas as pd
import pytest

from harness.generated import TINY
from icer_core import ICER

pytestmark = pytest.mark.filterwarnings("ignore::icer_core.IcerWarning")


def test_a_signature_labels_samples_that_have_a_mixed_view(tmp_path):
    rng, classes, ids = np.random.default_rng(0), np.arange(60) % 3, [f"p{i}" for i in range(60)]
    rna = pd.DataFrame(8 * np.eye(3, 5)[classes] + rng.normal(size=(60, 5)), ids, [*"abcde"])
    clinic = pd.DataFrame({"bmi": rng.normal(size=60), "stage": np.array([*"xyz"])[classes]}, ids)
    views = {"rna": rna, "clinic": clinic}
    model = ICER(3, view_kinds={"clinic": "mixed"}, **TINY).fit(views)
    clinic.rename_axis("sample_id").to_csv(tmp_path / "clinic.csv")
    for view, given in (("rna", views), ("clinic", views), ("clinic", tmp_path / "clinic.csv")):
        signature = model.signature(views, view=view, n_features=3)
        labels = model.predict(given, signature=signature)
        assert labels.tolist() == model.labels_.tolist()
        assert labels.flags.writeable
