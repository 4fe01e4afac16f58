"""The commands, the Python and the R of the two how-to pages, on generated studies."""

import json
import re
import shutil
import subprocess

import anndata
import mudata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from harness.generated import draw_batches, gaussian_views, with_batch_shifts
from icer_core.evidence.scores import score_labels
from tests.support.programs import ROOT, run
from tests.support.servers import cannot_run

MAKE_MAE = """
suppressMessages(library(MultiAssayExperiment))
tables <- lapply(c(RNA = "rna.csv", `DNA meth` = "methylation.csv"), read.csv, row.names = 1)
maps <- lapply(tables, \\(x) data.frame(primary = rownames(x), colname = paste0(rownames(x), "A")))
assays <- Map(\\(x, map) `colnames<-`(t(as.matrix(x)), map$colname), tables, maps)
mae <- MultiAssayExperiment(assays, read.csv("clinical.csv", row.names = 1), listToMap(maps))
"""


def blocks(page, kind):
    text = (ROOT / "docs" / page).read_text()
    return "\n".join(re.findall(rf"^```{kind}\n(.*?)^```", text, re.DOTALL | re.MULTILINE))


def check(command, folder):
    done = run(command, folder, ICER_DEVICE="cpu")
    assert done.returncode == 0, done.stderr
    return done.stdout


def accuracy(truth, labels):
    return score_labels(truth.to_numpy(), labels.loc[truth.index].to_numpy(int))["acc"]


@pytest.fixture
def subtypes(tmp_path):
    clean, rng = gaussian_views(n=120, n_views=2, width=15, rate=0.2), np.random.default_rng(0)
    site = draw_batches(clean.labels, 2, 0.2, 0)
    views, mask, truth = with_batch_shifts(clean, site, 0, size=2)
    ids = pd.Index([f"P-{i:03}" for i in range(120)], name="patient")
    for name, view, seen in zip(("rna", "methylation"), views, mask.T, strict=True):
        pd.DataFrame(view, ids).add_prefix(name)[seen].to_csv(tmp_path / f"{name}.csv")
    death, leaving = rng.exponential(20 * 3.0**truth), rng.uniform(20, 120, 120)
    clinical = {
        "site": np.array(["Oslo", "Turin"])[site],
        "age": rng.integers(30, 85, 120),
        "months": np.minimum(death, leaving).round(1),
        "status": np.where(death < leaving, "1:DECEASED", "0:LIVING"),
    }
    pd.DataFrame(clinical, ids).to_csv(tmp_path / "clinical.csv")
    return pd.Series(truth, ids)


def test_the_cohorts_page_leads_from_tables_to_a_methods_paragraph(tmp_path):
    check(["sh", "-ec", blocks("cohort.md", "sh")], tmp_path)
    study = tmp_path / "study"
    for folder in ("results", "validated"):
        findings = json.loads((study / folder / "findings.json").read_text())
        assert findings["survival"]["p_value"] < 0.01
        assert "sex" in (study / folder / "characteristics.csv").read_text()

    table = pd.read_csv(study / "differential.csv")
    assert len(table) == 3 * (300 + 120 + 40)
    assert 0.1 < (table.q_value < 0.05).mean() < 0.35  # each subtype moves a tenth of the features
    assert len([*(study / "ranked").glob("*.rnk")]) == 9
    assert json.loads((study / "signature.json").read_text())["accuracy"] > 0.9
    assert pd.read_csv(study / "validated/reproduction.csv").reproduces.tolist() == [True] * 3
    assert "methylation" in (study / "heat-map.svg").read_text()
    assert (study / "survival.png").read_bytes().startswith(b"\x89PNG")
    methods = " ".join((study / "methods.txt").read_text().split())
    for words in ("size factors", "batches in site", "rna (250 features", "adjusted for age"):
        assert words in methods
    assert (study / "again/labels.csv").read_text() == (study / "validated/labels.csv").read_text()


def test_the_r_lines_bring_the_labels_back_into_a_multiassayexperiment(subtypes, tmp_path):
    has_package = ["Rscript", "-e", "find.package('MultiAssayExperiment')"]
    if not shutil.which("Rscript") or subprocess.run(has_package, capture_output=True).returncode:
        cannot_run("R is needed. Install it with: apt install r-bioc-multiassayexperiment")
    end = '\nwrite.csv(as.data.frame(colData(mae)), "back.csv")\n'
    (tmp_path / "page.R").write_text(MAKE_MAE + blocks("cohort.md", "r") + end)
    check(["Rscript", "page.R"], tmp_path)
    assert accuracy(subtypes, pd.read_csv(tmp_path / "back.csv", index_col=0).subtype) > 0.95


def donor(number):
    """150 cells of four types, with an effect of the donor on every gene and protein."""
    shared, rng = np.random.default_rng(0), np.random.default_rng(1 + number)
    types = pd.Series(rng.choice(4, 150, p=np.roll([0.4, 0.3, 0.15, 0.15], number)))
    types.index = [f"d{number}-{i}" for i in range(150)]
    parts = {}
    for name, width, level in (("rna", 300, -3), ("adt", 12, 3)):
        logs = level + shared.normal(0, 1.2, (4, width))[types] + rng.normal(0, 0.5, width)
        genes = pd.DataFrame(index=[f"{name}{j}" for j in range(width)])
        counts = sparse.csr_matrix(rng.poisson(np.exp(logs)).astype(np.float32))
        parts[name] = anndata.AnnData(
            counts, types.to_frame()[[]], genes, layers={"counts": counts}
        )
    return parts, types


@pytest.mark.filterwarnings("ignore::FutureWarning")  # mudata's, about its own next release
def test_the_single_cell_page_types_known_and_new_cells(tmp_path):
    donors, names = [donor(number) for number in range(4)], np.array(["B", "NK", "T", None])
    for file, some in (("cells", donors[:3]), ("new-donor", donors[3:])):
        rna, adt = (anndata.concat([parts[name] for parts, _ in some]) for name in ("rna", "adt"))
        cells = mudata.MuData({"rna": rna, "adt": adt[20:].copy()})
        types = pd.concat([types for _, types in some])[cells.obs_names]
        cells.obs["donor"] = cells.obs_names.str[:2]
        typed = np.where(np.arange(len(types)) % 8, None, names[types])
        cells.obs["cell_type"] = pd.Categorical(typed)
        cells.write(tmp_path / f"{file}.h5mu")
    for number in (1, 2):
        donors[number][0]["adt"].write_h5ad(tmp_path / f"run{number}.h5ad")

    end = '\nnew.obs.to_csv("new.csv")'
    printed = check(["python", "-c", blocks("single-cell.md", "python") + end], tmp_path)
    assert printed.startswith("['B', 'NK', 'T', None]")
    obs = mudata.read_h5mu(tmp_path / "clustered.h5mu").obs
    assert accuracy(pd.concat([types for _, types in donors[:3]]), obs["icer_cluster"]) > 0.95
    new = pd.read_csv(tmp_path / "new.csv", index_col=0)
    assert (new["icer_cluster"] == donors[3][1]).mean() > 0.95

    check(["sh", "-ec", blocks("single-cell.md", "sh")], tmp_path)
    runs = anndata.read_h5ad(tmp_path / "runs.h5ad").obs["icer_cluster"]
    assert accuracy(pd.concat([donors[1][1], donors[2][1]]), runs) > 0.95
