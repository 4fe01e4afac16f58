"""A model of the first release labels the files of its fit as it did, although they read otherwise.

The release's own code fits the models, since those of the exports cannot be kept in the repository.
"""

import json
import subprocess

import anndata
import numpy as np
import pandas as pd
import pytest

from icer_core import ICER, read_dataset
from tests.icer_core.reading.test_exports import EXPECTED, EXPORTS
from tests.releases.make import HERE, check_out, run_python

pytestmark = pytest.mark.filterwarnings("ignore::icer_core.IcerWarning")

RELEASE = "9750a03"
EXPORTED = [name for name in ("h5ad-feature-types", "htseq-summary-rows") if name in EXPECTED]
GENERATED = ["feature types", "interleaved types", "genes and tags", "sample tags", "summary rows"]
FIT = """
import json, sys, warnings
from icer_core import ICER, read_dataset
warnings.simplefilter("ignore")
answers = {}
for name, files in json.loads(sys.argv[2]).items():
    dataset = read_dataset(*files)
    model = ICER(3, pretrain_epochs=2, epochs=10).fit(dataset)
    model.save(f"{sys.argv[1]}/{name}")
    answers[name] = model.predict(dataset).tolist(), model.transform(dataset).tolist()
print(json.dumps(answers))
"""


def _generate(folder):
    rng, ids = np.random.default_rng(0), [f"S{i:02d}" for i in range(60)]
    counts = rng.poisson(2 + 20 * (np.arange(12) % 3 == np.arange(60)[:, None] % 3))
    genes, gene, protein = [f"CD{j}" for j in range(12)], "Gene Expression", "Antibody Capture"
    variables = {
        "feature types": (genes, [gene] * 8 + [protein] * 4),
        "interleaved types": (np.repeat(genes[:6], 2), [gene, protein, protein, gene] * 3),
        "genes and tags": (genes, [gene] * 10 + ["HTO"] * 2),
        "sample tags": (genes, [gene] * 6 + [protein] * 4 + ["Multiplexing Capture"] * 2),
    }
    for name, (index, types) in variables.items():
        cells = anndata.AnnData(counts.astype(np.float32), pd.DataFrame(index=ids))
        cells.var = pd.DataFrame({"feature_types": types}, list(index))
        cells.write(folder / f"{name}.h5ad")
    rows = pd.Index([*genes[:10], "__no_feature", "__ambiguous"], name="gene")
    pd.DataFrame(counts.T, rows, ids).to_csv(folder / "summary rows.tsv", sep="\t")
    return {name: [str(*folder.glob(f"{name}.*"))] for name in GENERATED}


@pytest.fixture(scope="module")
def fits(tmp_path_factory):
    if subprocess.run(["git", "-C", HERE, "cat-file", "-e", RELEASE], check=False).returncode:
        pytest.skip("This copy of the repository lacks its history.")
    folder = tmp_path_factory.mktemp("fits")
    files = _generate(folder)
    files |= {name: [str(EXPORTS / name / x) for x in EXPECTED[name]["files"]] for name in EXPORTED}
    code = check_out(RELEASE, folder / "code")
    return folder, files, json.loads(run_python(code, "-c", FIT, folder, json.dumps(files)))


@pytest.mark.parametrize("name", EXPORTED + GENERATED)
def test_a_model_gives_the_same_labels_from_the_files_of_its_fit(fits, name):
    folder, files, answers = fits
    model, (labels, embedding) = ICER.load(folder / name), answers[name]
    assert len(set(labels)) > 1
    for given in (files[name], read_dataset(*files[name])):
        assert model.predict(given).tolist() == labels
        np.testing.assert_allclose(model.transform(given), embedding, atol=1e-4)
