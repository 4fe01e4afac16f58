import numpy as np
import pandas as pd
import pytest

from harness.generated import TINY
from icer_core import ICER, read_dataset


@pytest.mark.filterwarnings("ignore::icer_core.IcerWarning")
def test_a_models_file_holds_no_sample_id_that_its_plan_quotes(tmp_path):
    ids = [f"TCGA-OR-A5{i:02}" for i in range(30)]
    rng, paths = np.random.default_rng(0), [tmp_path / "rna.csv", tmp_path / "protein.csv"]
    for path, own in zip(paths, (ids, [f"{name}_protein" for name in ids]), strict=True):
        table = pd.DataFrame(rng.normal(size=(30, 4)), own).add_prefix(path.stem)
        table.rename_axis("sample").to_csv(path)
    dataset = read_dataset(*paths)
    assert "A500" in str(dataset.plan)
    ICER(2, **TINY).fit(dataset).save(tmp_path / "model")
    assert b"A500" not in (tmp_path / "model").read_bytes()
