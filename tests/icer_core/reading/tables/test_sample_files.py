"""A file for each sample."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from icer_core import read_dataset
from tests.icer_core.reading.support import (
    as_new,
    assert_refused,
    assert_views,
    layout_of,
    says,
    text,
)

IDS = [f"S{i}" for i in range(1, 37)]
GENES = [f"ENSG{j:011d}" for j in range(30)]
COUNTS = np.random.default_rng(0).poisson(40, (36, 30))
# Its path, the lines above the genes, a gene's line, and the lines below
TOOLS = {
    "htseq-count": ("{s}.txt", "", "{g} {n}", "__no_feature 900\n__ambiguous 70"),
    "STAR": ("{s}ReadsPerGene.out.tab", "N_unmapped 9 9 9\nN_ambiguous 7 3 4\n", "{g} {n} 1 2", ""),
    "featureCounts": (
        "{s}.featureCounts.txt",
        "#Program:featureCounts\nGeneid Chr Start End Strand Length /bam/{s}.bam\n",
        "{g} chr1 100 900 + 800 {n}",
        "",
    ),
    "salmon": (
        "{s}/quant.sf",
        "Name Length EffectiveLength TPM NumReads\n",
        "{g} 9 8.5 .5 {n}",
        "",
    ),
    "kallisto": (
        "{s}/abundance.tsv",
        "target_id length eff_length est_counts tpm\n",
        "{g} 9 8.5 {n} .5",
        "",
    ),
    "RSEM": (
        "{s}.genes.results",
        "gene_id transcript_id(s) length effective_length expected_count TPM FPKM\n",
        "{g} ENST1,ENST2 9.0 8.5 {n}.00 .5 .7",
        "",
    ),
    "the GDC": (
        "{s}.star_gene_counts.tsv",
        "#gene-model:v36\ngene_id gene_name gene_type unstranded stranded_first tpm_unstranded\n"
        "N_unmapped   9 9 \nN_ambiguous   7 3 \n",
        "{g} TP53 protein_coding {n} 3 .5",
        "",
    ),
}


def write(tool, ids=IDS, folder="rna", counts=COUNTS):
    path, above, line, below = TOOLS[tool]
    paths = [Path(folder, path.format(s=name)) for name in ids]
    for name, own, row in zip(ids, paths, counts, strict=False):
        lines = "".join(line.format(g=g, n=n) + "\n" for g, n in zip(GENES, row, strict=True))
        own.parent.mkdir(parents=True, exist_ok=True)
        own.write_text((above.format(s=name) + lines + below).replace(" ", "\t"))
    return paths


@pytest.mark.parametrize("tool", TOOLS)
def test_a_counters_files_are_one_view_that_joins_a_table(tool):
    write(tool)
    protein = pd.DataFrame(COUNTS[:, :3] / 4, IDS, [*"pqr"])[::-1]
    dataset = read_dataset("rna", text("protein.csv", protein.to_csv()))
    assert (dataset.view_names, dataset.sample_ids) == (["rna", "protein"], IDS)
    assert dataset.feature_names[0] == GENES
    assert_views(dataset, COUNTS, COUNTS[:, :3] / 4)
    assert says(dataset.warnings, "one sample each", "samples_in=rows")


@pytest.mark.parametrize("tool", TOOLS)
def test_one_new_sample_needs_no_option(tool):
    fitted = layout_of(read_dataset(*write(tool)))
    assert_views(as_new(fitted, *write(tool, ["N1"], "new")), COUNTS[:1])


def test_another_measure_is_a_layer_that_the_model_remembers():
    dataset = read_dataset(*write("salmon"), layer="rna=TPM")
    assert_views(dataset, np.full((36, 30), 0.5))
    assert_views(as_new(layout_of(dataset), *write("salmon", ["N1"], "new")), [[0.5] * 30])


@pytest.mark.parametrize("tool", ["htseq-count", "salmon"])
def test_two_assays_of_the_same_genes_are_told_apart_by_folder(tool):
    write(tool, folder="study/rna"), write(tool, IDS[:30], "study/ribo", 2 * COUNTS)
    dataset = read_dataset("study")
    assert (dataset.view_names, dataset.sample_ids) == (["ribo", "rna"], IDS)
    assert_views(dataset, np.vstack([2 * COUNTS[:30], np.full((6, 30), np.nan)]), COUNTS)


def test_two_assays_of_the_same_genes_are_told_apart_by_ending():
    write("htseq-count", [f"{name}_ribo" for name in IDS], "study", 2 * COUNTS)
    write("htseq-count", [f"{name}_rna" for name in IDS], "study")
    dataset = read_dataset("study")
    assert (dataset.view_names, dataset.sample_ids) == (["ribo", "rna"], IDS)
    assert_views(dataset, 2 * COUNTS, COUNTS)


def test_folders_and_endings_of_other_samples_are_one_view():
    write("htseq-count", [f"{name}_case" for name in IDS[:18]], "study/a")
    write("htseq-count", [f"{name}_control" for name in IDS[18:]], "study/b", COUNTS[18:])
    assert_views(read_dataset("study"), COUNTS)


def test_a_feature_that_was_not_found_in_a_sample_is_zero():
    for i, path in enumerate(write("kallisto", IDS[:5])):
        header, *lines = path.read_text().splitlines()
        del lines[29 - i]
        path.write_text("\n".join([header, *(lines[::-1] if i else lines)]))
    dataset = read_dataset("rna")
    assert dataset.feature_names == [GENES]
    assert_views(dataset, COUNTS[:5] * (1 - np.eye(5, 30)[:, ::-1]))
    assert says(dataset.warnings, "'S1'", "taken as 0")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda content: content.replace("est_counts", "Est Counts"), "'Est Counts'"),
        (lambda content: content.replace(GENES[3], "TP53"), f"lacks '{GENES[3]}'"),
        (lambda content: re.sub(r"(?m)^(\w+)\t(.*)", r"\2\t\1", content), "another layout"),
        (lambda content: content + "Total\t9\t9\t900\t1\n", "also lists 'Total'"),
    ],
)
def test_a_file_unlike_the_others_is_refused(change, cause):
    path = write("kallisto")[1]
    path.write_text(change(path.read_text()))
    assert_refused("rna", "'S2'", cause)


def test_a_counters_header_suffices_where_the_features_are_species():
    species = pd.Index([f"Bacillus {a}{b}us" for a in "bcdfg" for b in "aeiouy"], name="name")
    details = pd.DataFrame({"taxonomy_id": range(500, 530), "taxonomy_lvl": "S"}, species)
    tables = [details.assign(added_reads=3, new_est_reads=row) for row in COUNTS]
    files = [text(f"{name}.csv", table.to_csv()) for name, table in zip(IDS, tables, strict=True)]
    assert_views(read_dataset(*files), COUNTS)


def test_a_faulty_cell_is_named_with_its_file():
    path = write("htseq-count")[2]
    path.write_text(path.read_text().replace(f"{GENES[9]}\t", f"{GENES[9]}\tx"))
    assert_refused("rna", "S3.txt", GENES[9])


def test_narrow_views_of_genes_stay_views_if_asked_or_fitted_so():
    files = write("htseq-count", IDS[:4])
    dataset = read_dataset(*files, samples_in="rows")
    assert (dataset.view_names, dataset.sample_ids[:30]) == (IDS[:4], GENES)
    assert_views(as_new(layout_of(dataset, released=True), *files), *dataset.observed)


def test_narrow_tables_of_several_samples_are_not_merged():
    frame = pd.DataFrame(COUNTS[:5].T, pd.Index(GENES, name="gene"), IDS[:5])
    files = [text(f"{name}.csv", frame.to_csv()) for name in ("rna", "cnv", "protein", "ribo")]
    assert_views(read_dataset(*files), *[COUNTS[:5]] * 4)
