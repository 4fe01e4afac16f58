"""A release's model labels the files of its fit as it did, although they read otherwise today.

The release's own code fits the models, since those of the exports cannot be kept in the repository.
"""

import json
import subprocess
from functools import cache

import anndata
import numpy as np
import pandas as pd
import pytest

from icer_core import ICER, read_dataset
from tests.icer_core.reading.test_exports import EXPECTED, EXPORTS
from tests.releases.make import HERE, check_out, run_python

pytestmark = pytest.mark.filterwarnings("ignore::icer_core.IcerWarning")

COMMITS = {"0.1.0": "9750a03", "0.2.0": "ff42a43"}
EXPORTED = [name for name in ("h5ad-feature-types", "htseq-summary-rows") if name in EXPECTED]
NOT_VIEWS = ["outcome table", "controls", "codes", "table of features"]
# By release, the files that a later one reads otherwise.
CASES = {
    "0.1.0": [
        *EXPORTED,
        *("feature types", "interleaved types", "genes and tags", "sample tags", "summary rows"),
        *NOT_VIEWS,
    ],
    "0.2.0": ["stacked tables", "stacked assays", "stacked cells", *NOT_VIEWS],
}
FIT = """
import json, sys, warnings
from icer_core import ICER, read_dataset
warnings.simplefilter("ignore")
answers = {}
for name, files in json.loads(sys.argv[2]).items():
    dataset = read_dataset(*files)
    model = ICER(3, pretrain_epochs=2, epochs=10, steps_per_epoch=2).fit(dataset)
    model.save(f"{sys.argv[1]}/{name}")
    answers[name] = model.predict(dataset).tolist(), model.transform(dataset).tolist()
print(json.dumps(answers))
"""


def _generate(folder):
    """By name, the files of each case."""
    rng, ids = np.random.default_rng(0), pd.Index([f"S{i:02d}" for i in range(60)], name="sample")
    counts = rng.poisson(2 + 20 * (np.arange(12) % 3 == np.arange(60)[:, None] % 3))
    genes, gene, protein = [f"CD{j}" for j in range(12)], "Gene Expression", "Antibody Capture"

    def write(case, name, content):
        (path := folder / case / name).parent.mkdir(exist_ok=True)
        if isinstance(content, anndata.AnnData):
            content.write(path)
        else:
            content.to_csv(path, sep="\t")

    controls = ["Negative Control Probe", "Negative Control Codeword", "Unassigned Codeword"]
    variables = {
        "feature types": (genes, [gene] * 8 + [protein] * 4),
        "interleaved types": (np.repeat(genes[:6], 2), [gene, protein, protein, gene] * 3),
        "genes and tags": (genes, [gene] * 10 + ["HTO"] * 2),
        "sample tags": (genes, [gene] * 6 + [protein] * 4 + ["Multiplexing Capture"] * 2),
        "controls": (genes, [gene] * 6 + [*np.repeat(controls, 2)]),
    }
    for case, (index, types) in variables.items():
        cells = anndata.AnnData(counts.astype(np.float32), pd.DataFrame(index=ids))
        cells.var = pd.DataFrame({"feature_types": types}, list(index))
        write(case, "cells.h5ad", cells)
    rows = pd.Index([*genes[:10], "__no_feature", "__ambiguous"], name="gene")
    write("summary rows", "counts.tsv", pd.DataFrame(counts.T, rows, [*ids]))

    table = pd.DataFrame(counts, ids, genes)
    outcome = {"days": 200 + 400 * (np.arange(60) % 3) + rng.poisson(90, 60)}
    outcome["event"] = rng.integers(0, 2, 60)
    write("outcome table", "rna.tsv", table)
    write("outcome table", "survival.tsv", pd.DataFrame(outcome, ids))

    peaks = pd.DataFrame(rng.normal(size=(60, 24)) + np.tile(counts, 2), ids).add_prefix("M")
    write("codes", "peaks.tsv", peaks.assign(ER=np.arange(60) % 2, Her2=np.arange(60) % 3))
    about = pd.DataFrame(rng.normal(size=(24, 2)), peaks.columns.rename("Name"), ["cv", "gaps"])
    write("table of features", "about.tsv", about)
    write("table of features", "peaks.tsv", peaks.rename_axis("SampleID"))

    # The second run lies apart, so that the answers depend on its correction.
    for run, part in {"run1": table[:30], "run2": table[30:] + 15 * (np.arange(12) % 2)}.items():
        write("stacked tables", f"rna_{run}.tsv", part)
        write("stacked assays", f"rna_{run}.tsv", part[genes[:6]])
        write("stacked assays", f"adt_{run}.tsv", part[genes[6:]])
        write("stacked cells", f"{run}.h5ad", anndata.AnnData(part.astype(np.float32)))
    return {case.name: sorted(map(str, case.iterdir())) for case in folder.iterdir()}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    exported = {
        name: [str(EXPORTS / name / x) for x in EXPECTED[name]["files"]] for name in EXPORTED
    }
    return _generate(tmp_path_factory.mktemp("files")) | exported


@pytest.fixture(scope="module")
def fits(files, tmp_path_factory):
    """For a release, the folder of its models and their answers."""

    @cache
    def fit(version):
        commit = COMMITS[version]
        if subprocess.run(["git", "-C", HERE, "cat-file", "-e", commit], check=False).returncode:
            pytest.skip("This copy of the repository lacks its history.")
        code = check_out(commit, (folder := tmp_path_factory.mktemp("fits")) / "code")
        own = json.dumps({name: files[name] for name in CASES[version]})
        return folder, json.loads(run_python(code, "-c", FIT, folder, own))

    return fit


@pytest.mark.parametrize(("version", "name"), [(v, name) for v in CASES for name in CASES[v]])
def test_a_model_gives_the_same_labels_from_the_files_of_its_fit(files, fits, version, name):
    folder, answers = fits(version)
    model, (labels, embedding) = ICER.load(folder / name), answers[name]
    assert len(set(labels)) > 1
    # Read on their own, these files now have other samples.
    on_its_own = [] if name == "table of features" else [read_dataset(*files[name])]
    for given in (files[name], *on_its_own):
        assert model.predict(given).tolist() == labels
        np.testing.assert_allclose(model.transform(given), embedding, atol=1e-4)
