import json
from pathlib import Path

import numpy as np
import pytest

from icer_core import ICER, InputError
from icer_core.result.folder import FolderResult


@pytest.mark.filterwarnings("ignore::icer_core.IcerWarning")
def test_a_releases_model_can_be_applied_and_has_a_manifest(release):
    model, samples = release / "models/default.safetensors", np.load(release / "models/samples.npz")
    views = {name: np.vstack([view, view]) for name, view in samples.items()}  # enough for a test
    applied = FolderResult(model).apply(views)
    assert np.array_equal(applied.labels().label, ICER.load(model).predict(views))
    assert applied.reproduction().p_value.notna().all()
    findings = json.loads(json.dumps(applied.findings(), allow_nan=False))
    assert findings["verdict"].startswith("The model was applied")
    assert f"clustered with ICER {release.name}" in findings["manifest"]["methods"]


def test_a_stored_result_gives_what_it_recorded_and_cannot_be_repeated():
    release = Path(__file__).with_name("0.2.0")
    result = FolderResult(release / "fit/results")
    manifest = result.manifest()
    assert (manifest["versions"], manifest["files"]) == ({"icer": "0.2.0"}, [])
    assert manifest["options"] == result.findings()["options"]
    with pytest.raises(InputError, match="recorded no checksums"):
        ICER.repeat(manifest, release / "inputs")
