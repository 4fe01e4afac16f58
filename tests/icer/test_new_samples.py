"""New samples of a study need no option, from whichever side they come."""

import io

import pandas as pd
import pytest

from harness.workload import QUICK
from icer import Client
from icer_core import ICER
from tests.support.live import KEY, frames

pytestmark = pytest.mark.filterwarnings("ignore::icer_core.IcerWarning")


def test_stacked_and_mixed_views_give_the_same_labels_everywhere(live, icer, tmp_path):
    rna = frames()["rna"][2:].set_axis([*"abcd"], axis=1)
    clinic = pd.DataFrame({"age": range(58), "stage": ["1", "2", "3a"] * 19 + [None]}, rna.index)
    rna[:30].to_csv("rna_1.csv"), rna[30:].to_csv("rna_2.csv")
    clinic.to_csv("clinic.csv", sep=";", encoding="utf-16")
    files = ["rna_1.csv", "rna_2.csv", "clinic.csv"]
    options = {"view_kinds": {"clinic": "mixed"}, "encoding": {"clinic.csv": "utf-16"}}
    with Client(live.url, KEY) as client:
        job = client.submit(files, batch_from="file", **QUICK, **options).wait(progress=False)
        job.save_model("model.safetensors")
        model, labels = ICER.load("model.safetensors"), job.labels().label
        assert (model.view_names_, model.model_.batch_from) == (["rna", "clinic"], ["file"])
        assert job.predict(files).label.equals(labels)

        one, expected = rna.index[31:32], labels[31:32].tolist()
        rna.loc[one].to_csv("rna_2.csv")
        clinic.loc[one].to_csv("visit.csv", encoding="utf-16")
        new, views = ["rna_2.csv", "visit.csv"], {"rna": rna.loc[one], "clinic": clinic.loc[one]}
        assert model.predict(new).tolist() == expected
        assert job.predict(new).label.tolist() == expected
        assert job.predict(views, batch=["rna_2"]).label.tolist() == expected
        for name in ("model.safetensors", job.id):
            result = icer("predict", name, *new)
            assert pd.read_csv(io.StringIO(result.stdout)).label.tolist() == expected
            assert "encoding=utf-16 carried over" in result.stderr
        job.delete()
