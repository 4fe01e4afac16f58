"""Columns and rows of a view's table that are neither samples nor features."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from icer_core import read_dataset
from icer_core.data.matching import match_views
from tests.icer_core.reading.support import (
    as_new,
    assert_refused,
    assert_views,
    layout_of,
    normal,
    says,
    text,
)

IDS = [f"M{i:02d}" for i in range(12)]
GENES = pd.DataFrame(normal(30, 12), [f"g{j}a" for j in range(30)], IDS)
SAMPLES = GENES.T.rename_axis("sample")


def export(corner, genes=GENES, **details):
    frame = pd.concat([pd.DataFrame(details, GENES.index), genes], axis=1)
    return frame.to_csv(sep="\t", index_label=corner)


def measures(*forms, genes=GENES):
    """The values under the last of these forms of a sample's name, and ones under the others."""
    blocks = [
        (genes if form == forms[-1] else genes * 0 + 1).rename(columns=form.format)
        for form in forms
    ]
    return pd.concat(blocks, axis=1)


def with_rows(content, *rows, below=1):
    lines = content.splitlines(keepends=True)
    return "".join(
        [*lines[:below], *("\t".join(map(str, row)) + "\n" for row in rows), *lines[below:]]
    )


def long(**columns):
    frame = SAMPLES.stack().rename_axis(["s", "f"]).rename("v").reset_index()
    return pd.DataFrame({name: frame.get(own, own) for name, own in columns.items()}).to_csv(
        sep="\t", index=False
    )


def extra_rows(*names):
    return "".join(name + "\t90000" * 12 + "\n" for name in names)


MASS = np.linspace(100, 900, 30).round(3)
EXPORTS = {
    "featureCounts": "# Program:featureCounts\n"
    + export("Geneid", Chr="1;1", Start="5;9", End="7;12", Strand="+;+", Length=range(90, 120)),
    "cBioPortal": export("Hugo_Symbol", Entrez_Gene_Id=range(100, 130)),
    "GCT": "#1.2\n30\t12\n" + export("Name", Description="na"),
    "GEO": f'!Series_title\t"x"\n!table_begin\n{export("ID_REF")}!table_end\n',
    "QIIME": "# Constructed from biom file\n" + export("#OTU ID", taxonomy="k__Bacteria"),
    "htseq-count": export("gene") + extra_rows("__no_feature", "__ambiguous"),
    "STAR": with_rows(
        export("gene"), *([name, *[9000] * 12] for name in ("N_unmapped", "N_ambiguous"))
    ),
    "HUMAnN": with_rows(
        export("# Gene Family", measures("{}_Abundance-RPKs")), ["UNMAPPED", *[9] * 12]
    ),
    "featureCounts with paths": export("Geneid", measures("/data/{0}/{0}.sorted.bam"), Length=1200),
    "a suffix on unnamed rows": export("", measures("{}_quant.sf")),
    "R's names for paths": export("", measures("X.data.{}.bam"), Length=1200),
    "GISTIC": export("Gene Symbol", **{"Locus ID": range(30), "Cytoband": "1p36"}),
    "xcms": export(
        "", mzmed=MASS, mzmin=MASS, mzmax=MASS, rtmin=0.5, rtmax=0.7, npeaks=3, KO=2, WT=1
    ),
    "unknown details": export("", mass_error=0.4, apex=MASS, adduct="[M+H]+"),
    "DESeq2": export("", baseMean=MASS, log2FoldChange=0.5, pvalue=0.1, padj=0.2),
    "MetaPhlAn": "#mpa_v30\n" + export("clade_name", NCBI_tax_id="2|976"),
    "MaxQuant": export(
        "Protein IDs",
        measures("Peptides {}", "Intensity {}", "LFQ intensity {}").assign(
            Reverse="", id=range(30)
        ),
        **{"Majority protein IDs": "P1;P2", "Intensity": MASS},
    )
    + "REV__P9\tP9"
    + "\t5" * 37
    + "\t+\t30\n",
    "FragPipe": export(
        "Protein ID",
        measures("{} Spectral Count", "{} Intensity", "{} MaxLFQ Intensity"),
        **{"Protein": "sp|P1", "Entry Name": "X_HUMAN", "Protein Length": 300},
    ),
    "DIA-NN": export(
        "Protein.Group",
        measures("D:\\raw\\{}.raw"),
        **{"Protein.Names": "X_HUMAN", "Genes": "X", "N.Sequences": 2},
    ),
    "Spectronaut": export(
        "PG.ProteinGroups", measures("[1] {}.raw.PG.NrOfPrecursors", "[1] {}.raw.PG.Quantity")
    ),
    "CPTAC": export("Gene", measures("{} Unshared Log Ratio", "{} Log Ratio"), NCBIGeneID=7),
    "TMT-Integrator": export("Index", NumberPSM=3, MaxPepProb=0.99, ReferenceIntensity=MASS / 500),
    "counts and TPM": export("gene_id", measures("{}_TPM", "{}_count")),
    "Illumina at GEO": export("ID_REF", measures("{}.Detection Pval", "{}")),
    "Firehose": with_rows(export("Hybridization REF"), ["gene_id", *["normalized_count"] * 12]),
    "means by group": export("gene", mean_ctrl=GENES.M00, mean_case=GENES.M01),
    "a pivot table": export("gene", GENES.assign(All=GENES.sum(axis=1))),
    "describe()": pd.concat([SAMPLES, SAMPLES.describe()[-3:]]).to_csv(index_label="id"),
    "reads of no taxon": export("taxon") + extra_rows("unclassified"),
    "psql": SAMPLES.to_csv() + "(12 rows)\n",
    "a long table under any names": long(Var1="f", Var2="s", Freq="v"),
    "CDISC": long(USUBJID="s", PARAMCD="f", AVAL="v"),
    "MZmine": export(
        "row ID",
        measures("{}.mzML Peak RT", "{}.mzML Peak area"),
        **{"row m/z": MASS, "row retention time": 1.5},
    ),
    "MS-DIAL": "\t\t\tClass"
    + "\tA" * 12
    + "\n\t\t\tBatch ID"
    + "\t1" * 12
    + "\n"
    + export(
        "Alignment ID", **{"Average Rt(min)": 0.5, "Fill %": 0.9, "MS/MS spectrum": "1:2 3:4"}
    ),
    "MS-DIAL with ion mobility": export(
        "Alignment ID", **{"Average CCS": 150.5, "Fill %": 0.9, "Matched peaks count": 7}
    ),
    "GCT 1.3": "#1.3\n30\t12\t1\t2\n"
    + with_rows(export("id", score=0.5), ["age", "na", *range(40, 52)], ["site", "na", *"uv" * 6]),
    "MetaboAnalyst": with_rows(export("Sample"), ["Label", *"uv" * 6]),
    "rows about the samples": with_rows(
        export("gene"), ["batch", *[1, 2] * 6], ["site", *"uv" * 6]
    ),
    "Xena": export("sample"),
    "mothur": SAMPLES.reset_index(names="Group")
    .assign(label=0.03, numOtus=30)[["label", "Group", "numOtus", *SAMPLES]]
    .to_csv(sep="\t", index=False),
    "PLINK": SAMPLES.reset_index(names="IID")
    .assign(FID=range(12), PAT=0, SEX=1, PHENOTYPE=-9)[
        ["FID", "IID", "PAT", "SEX", "PHENOTYPE", *SAMPLES]
    ]
    .to_csv(sep=" ", index=False),
    "a coded diagnosis": SAMPLES.assign(diagnosis=[0, 1, 2] * 4).to_csv(),
    "a depth": SAMPLES.assign(n_reads=np.arange(12)[::-1] * 1e5).to_csv(),
    "survival": SAMPLES.assign(days=np.arange(12) % 5 * 300, OS=[0, 1] * 6).to_csv(),
    "a column of text": SAMPLES.assign(site="north").to_csv(),
    "a column of totals": SAMPLES.assign(Total=SAMPLES.sum(axis=1)).to_csv(),
    "rows of totals": pd.concat([SAMPLES, SAMPLES.agg(["mean", "sum"])]).to_csv(index_label="id"),
    "a row of limits": SAMPLES.to_csv() + "LOD" + ",1" * 30 + "\nNormalization" + ",IPC" * 30,
    "MultiAssayExperiment": long(assay="a", primary="s", rowname="f", colname="x", value="v"),
    "Olink": long(SampleID="s", OlinkID="f", Assay="IL6", Panel="CVD", LOD=0.5, NPX="v"),
    "qPCR": long(**{"Sample Name": "s", "Target Name": "f", "Well": 1, "CT": "v"}),
    "phyloseq": long(OTU="f", Sample="s", Abundance="v", Phylum="Firmicutes"),
    "a long table of any measure": long(patient_id="s", gene="f", z="v"),
}


@pytest.mark.parametrize("tool", EXPORTS)
def test_what_a_tool_writes_beside_the_values_is_not_data(tool):
    SAMPLES.iloc[:, :2].add_prefix("other ").to_csv("b.csv")
    dataset = read_dataset(text("a.txt", EXPORTS[tool]), "b.csv")
    assert_views(dataset, SAMPLES, SAMPLES.iloc[:, :2])
    assert dataset.sample_ids == IDS
    assert not says(dataset.warnings, "was read as a")
    for item in dataset.set_aside[:12]:
        assert says([*dataset.notes, *dataset.warnings], repr(item["name"]), "keep=a=")


@pytest.mark.parametrize(
    ("tool", "name", "shape"),
    [
        ("htseq-count", "__ambiguous", (12, 31)),
        ("a coded diagnosis", "diagnosis", (12, 31)),
        ("mothur", "numOtus", (12, 31)),
        ("rows of totals", "sum", (13, 30)),
        ("GISTIC", "Locus ID", (13, 30)),
    ],
)
def test_what_was_set_aside_can_be_kept(tool, name, shape):
    assert name in [item["name"] for item in read_dataset(text("a.txt", EXPORTS[tool])).set_aside]
    dataset = read_dataset("a.txt", keep={"a.txt": name})
    assert dataset.observed[0].shape == shape
    assert name not in [item["name"] for item in dataset.set_aside]


@pytest.mark.parametrize(
    ("tool", "names"),
    [
        ("htseq-count", "__no_feature,__ambiguous"),
        ("STAR", "N_unmapped,N_ambiguous"),
        ("a coded diagnosis", "diagnosis"),
    ],
)
def test_a_model_gets_the_features_that_it_has_although_they_are_set_aside(tool, names):
    whole = read_dataset(text("a.txt", EXPORTS[tool]), keep=names)
    fitted = layout_of(whole, released=True)
    for new in (as_new(fitted, "a.txt"), match_views(read_dataset("a.txt"), False, fitted)):
        assert_views(new, whole.observed[0])


def test_rows_about_the_samples_become_labels_and_annotations():
    assert read_dataset(text("a.txt", EXPORTS["MetaboAnalyst"])).labels.tolist() == [0, 1] * 6
    annotations = read_dataset(text("a.txt", EXPORTS["GCT 1.3"])).annotations
    assert (annotations["age"].tolist(), annotations["site"]) == ([*range(40, 52)], [*"uv" * 6])


def test_another_measure_is_a_layer_that_the_model_remembers():
    dataset = read_dataset(text("a.txt", EXPORTS["MaxQuant"]), layer="a=Intensity")
    assert_views(dataset, np.ones((12, 30)))
    assert_views(as_new(layout_of(dataset), text("b.txt", EXPORTS["MaxQuant"])), np.ones((12, 30)))


def test_a_clinical_table_of_numbers_keeps_its_codes():
    labs = SAMPLES.iloc[:, :3].set_axis(["weight", "glucose", "sodium"], axis=1)
    labs.assign(age=range(50, 62), sex=[0, 1] * 6, stage=[1, 2, 3] * 4).to_csv("a.csv")
    dataset = read_dataset("a.csv")
    assert (dataset.observed[0].shape, dataset.set_aside) == ((12, 6), ())


def table(*names, rest=(), **columns):
    """Twelve samples, with these further columns in front."""
    frame = pd.DataFrame(normal(12, len(names) + len(rest)) + 8, IDS, [*names, *rest])
    return pd.concat([pd.DataFrame(columns, IDS), frame], axis=1)


def numbered(stem, n):
    return [f"{stem}{j}" for j in range(n)]


LABS = ["ALT", "AST", "ALP", "GGT", "CRP", "WBC", "RBC", "HGB", "PLT", "HDL", "LDL", "HbA1c"]
SYMBOLS = [f"{a}{b}X{j % 9}" for j, (a, b) in enumerate(product("CDFGH", "KLMNPR"))]
RISING = SAMPLES.abs().cumsum(axis=1).rename(index={"M00": "WT"})
ORDINARY = {
    "laboratory tests": table(rest=LABS, age=range(50, 62), sex=[0, 1] * 6),
    "axes beside sensors": table("x", "y", "z", rest=numbered("s", 20)),
    "statistics of a signal": table("mean", "std", "sum", rest=numbered("fft_", 20)),
    "weather beside sensors": table("wind", rest=numbered("s", 15), humidity=range(50, 62)),
    "genes of the fly": table("arm", "run", "dx", rest=numbered("CG", 20)),
    "two numbered blocks": table(rest=numbered("mfcc", 30), chroma_1=0.1, chroma_2=0.2),
    "many words before a block": table(
        rest=numbered("f", 60), **dict.fromkeys("abcdefghijklmn", 0.1)
    ),
    "genes as R spells them": table(rest=SYMBOLS, **{"HLA.A": normal(12) + 90}),
    "land cover": table("forest", "water", "unclassified", "ambiguous"),
    "a column like a tool's": table(rest=numbered("f", 12), target_id=0.5),
    "twins": table(rest=numbered("f", 12), MZ=[0, 1] * 6),
    "sequences": table(rest=[base * 70 for base in "ACGT"]),
    "films": table("budget", "gross").set_axis([f"Jaws ({1975 + i})" for i in range(12)]),
    "faint controls": SAMPLES.mul([0.01] * 3 + [1] * 9, axis=0).set_axis(
        [*numbered("ctrl_", 3), *IDS[3:]]
    ),
    "curves that all rise": RISING,
    "a sample with no mutation": SAMPLES.gt(0).mul([0] + [1] * 11, axis=0).set_axis(RISING.index),
}


@pytest.mark.parametrize("kind", ORDINARY)
def test_an_ordinary_table_loses_nothing(kind):
    dataset = read_dataset(text("a.csv", ORDINARY[kind].to_csv()))
    assert_views(dataset, ORDINARY[kind])


def test_initials_in_the_header_are_samples():
    people = ["AB", "MW", "JK", "GC", "LP", "RT", "SD", "TT", "UV", "WX", "YZ", "KL"]
    assert_views(
        read_dataset(text("a.txt", export("gene", GENES.set_axis(people, axis=1)))), SAMPLES
    )


@pytest.mark.parametrize(
    "columns",
    [
        {"age": range(50, 62), "sex": [0, 1] * 6},
        {"OS_MONTHS": np.linspace(1, 12, 12), "OS_STATUS": [0, 1] * 6},
        {"percent.mt": normal(12) + 8, "seurat_clusters": [0, 1, 2] * 4},
        {"smoker": [0, 1] * 6},
    ],
)
def test_words_beside_the_symbols_of_genes_describe_the_samples(columns):
    dataset = read_dataset(text("a.csv", table(rest=[*SYMBOLS, "MYC"], **columns).to_csv()))
    assert (dataset.feature_names, [*dataset.annotations]) == ([[*SYMBOLS, "MYC"]], [*columns])


@pytest.mark.parametrize("transposed", [False, True])
def test_symbols_of_genes_show_the_axis_where_both_overlap(transposed):
    first = table(rest=SYMBOLS)
    second = first.iloc[2:, 5:].rename(index={"M11": "M12"})
    for name, frame in (("a.csv", first), ("b.csv", second)):
        (frame.T if transposed else frame).to_csv(name, index_label="ID")
    dataset = read_dataset("a.csv", "b.csv")
    assert dataset.sample_ids == [*IDS, "M12"]
    assert says(dataset.warnings, "a guess", "samples_in=a=")


def test_a_lone_table_of_genes_by_numbered_samples_is_turned_with_a_warning():
    table(rest=SYMBOLS).T.to_csv("a.csv")
    dataset = read_dataset("a.csv")
    assert dataset.feature_names == [SYMBOLS]
    assert says(dataset.warnings, "look like genes", "samples_in=a=rows")


def test_a_lone_long_table_under_any_names_says_that_its_samples_are_a_guess():
    text("a.txt", long(Var1="f", Var2="s", Freq="v"))
    assert says(read_dataset("a.txt").warnings, "'Var1'", "samples_in=a=columns")
    dataset = read_dataset("a.txt", samples_in="columns")
    assert_views(dataset, SAMPLES)
    assert_views(as_new(layout_of(dataset), "a.txt"), SAMPLES)


def test_one_repeated_id_does_not_make_a_table_long():
    frame = table("area", "width", species=[*"uv" * 6]).rename(index={"M11": "M00"})
    assert_refused(text("a.csv", frame.to_csv(index_label="sample")), "'species'")


def test_a_sample_with_another_kind_of_name_stays_one():
    GENES.rename(columns={"M00": "Control", "M11": "QC_pool_1"}).to_csv("a.csv", index_label="gene")
    dataset = read_dataset("a.csv")
    assert_views(dataset, SAMPLES)
    assert says(dataset.warnings, "'Control'", "ignore=a=Control")


CLINICAL = {
    "cBioPortal": "#Patient\tSample\tAge\n#Patient\tSample\tAge\n"
    "#STRING\tSTRING\tNUMBER\n#1\t1\t1\n"
    "PATIENT_ID\tSAMPLE_ID\tage\nP1\tM01\t61\nP2\tM02\t[Not Available]\n",
    "TCGA": "bcr_patient_uuid\tbcr_patient_barcode\tage\n"
    "bcr_patient_uuid\tbcr_patient_barcode\tyears\n"
    "CDE_ID:\tCDE_ID:20\tCDE_ID:21\nu1\tM01\t61\nu2\tM02\t[Not Applicable]\n",
    "GDC since 2025": "cases.case_id\tcases.submitter_id\tage\nu1\tM01\t61\nu2\tM02\t'--\n",
    "cBioPortal's page": "Study ID\tPatient ID\tSample ID\tage\n"
    "x\tP1\tM01\t61\nx\tP2\tM02\tUnknown\n",
    "GDC": "case_id\tcase_submitter_id\tproject_id\tage\nu1\tM01\tX\t61\nu2\tM02\tX\t'--\n",
}


@pytest.mark.parametrize("source", CLINICAL)
def test_a_known_clinical_table_describes_the_samples(source):
    dataset = read_dataset(text("a.txt", export("gene")), text("b.txt", CLINICAL[source]))
    assert (dataset.view_names, dataset.warnings) == (["a"], ())
    np.testing.assert_array_equal(dataset.annotations["age"][:3], [np.nan, 61, np.nan])


def test_columns_that_only_features_have_show_the_axis_of_a_lone_table():
    assert_views(read_dataset(text("a.txt", export("", chr="chr1", start=MASS))), SAMPLES)


def test_a_spectrum_has_its_samples_in_columns():
    GENES.set_axis(np.arange(30) + 100.5).to_csv("a.csv", index_label="m/z")
    dataset = read_dataset("a.csv")
    assert_views(dataset, SAMPLES)
    assert dataset.feature_names[0][0] == "100.5"


def test_a_table_that_is_only_sorted_by_mass_gets_a_warning():
    planets = table("radius", "heat", mass=MASS[:12])
    assert says(read_dataset(text("a.csv", planets.to_csv(index=False))).warnings, "column=a=none")
    assert_views(read_dataset("a.csv", id_column="a=none"), planets)


def test_a_row_of_true_classes_is_never_a_feature():
    SAMPLES.assign(label=[0, 1] * 6).T.to_csv("a.csv", index_label="gene")
    dataset = read_dataset("a.csv")
    assert_views(dataset, SAMPLES)
    assert dataset.labels.tolist() == [0, 1] * 6
    SAMPLES.assign(arm=[1, 0] * 6).T.to_csv("a.csv", index_label="gene")
    assert read_dataset("a.csv", labels_from="arm").labels.tolist() == [1, 0] * 6


@pytest.mark.parametrize("name", ["index", "Unnamed: 0", "X"])
def test_old_row_numbers_are_not_a_feature(name):
    SAMPLES.reset_index().reset_index(names=name).to_csv("a.csv", index=False)
    assert_views(read_dataset("a.csv"), SAMPLES)


DOUBTFUL = {
    "'Total'": SAMPLES.assign(Total=1.5).to_csv(),
    "'Sum'": SAMPLES.assign(Sum=1.5).T.to_csv(index_label="gene"),
    "'spread'": GENES.assign(spread=1.5).to_csv(index_label="gene"),
    "'group'": GENES.to_csv(index_label="gene").replace("\n", "\ngroup" + ",u,v" * 6 + "\n", 1),
    "sum of the others": pd.concat([SAMPLES, SAMPLES.sum().to_frame().T]).to_csv(index=False),
}


@pytest.mark.parametrize("phrase", DOUBTFUL)
def test_what_may_not_be_data_gets_a_warning(phrase):
    assert says(read_dataset(text("a.csv", DOUBTFUL[phrase])).warnings, phrase)
