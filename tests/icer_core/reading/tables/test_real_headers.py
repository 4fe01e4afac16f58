"""The known layouts, with the column names that the tools write and made-up values."""

import numpy as np
import pandas as pd
import pytest

from icer_core import read_dataset
from tests.icer_core.reading.support import assert_views, normal, text

IDS = [f"S{i:02d}" for i in range(12)]
FEATURES = [f"f{j}a" for j in range(30)]
VALUES = normal(12, 30) + 8
NOISE = normal(30) + 8


def wide(header, ids=IDS):
    """Columns are parted by |. A * marks the features' names and the values, {} stands for each
    sample, and =x for a cell. Other columns look like values, so only their names can tell.
    """
    columns = {}
    for column in header.split("|"):
        name, has_cell, cell = column.lstrip("*").partition("=")
        if "{}" in name:
            rows = VALUES if column[0] == "*" else VALUES + 1
            columns |= dict(zip(map(name.format, ids), rows, strict=True))
        else:
            columns[name] = FEATURES if column[0] == "*" else cell if has_cell else NOISE
    return pd.DataFrame(columns)


def write(frame, above=""):
    return text("a.txt", above + frame.to_csv(sep="\t", index=False))


def assert_read(dataset, ids=IDS):
    assert dataset.sample_ids == ids
    assert dataset.feature_names == [FEATURES]
    assert_views(dataset, VALUES)


PROTEIN_GROUPS = "*Protein IDs|Majority protein IDs=P1|Peptides {}|Score|Intensity|"
PROTEIN = "Protein=sp|Protein ID=P1|Entry Name=X_HUMAN|"
MS_DIAL = (
    "Metabolite name=Unknown|Fill %|Formula=null|INCHIKEY=null|SMILES=null|Comment=|"
    "Annotation tag (VS1.0)|Total score|S/N average|Spectrum reference file name=S01|"
)
WIDE = {
    "MaxQuant with SILAC": PROTEIN_GROUPS
    + "Ratio H/L|Ratio H/L normalized|Ratio H/L {}|*Ratio H/L normalized {}|Ratio H/L count {}|"
    "Intensity L|Intensity H|Intensity {}|Intensity L {}|Intensity H {}",
    "MaxQuant's peptides": "*Sequence|Amino acid before=K|A Count|Mass|Leading razor protein=P1|"
    "PEP|Experiment {}|Intensity|Intensity {}|Reverse=|id|MS/MS Count|*LFQ intensity {}",
    "MaxQuant's sites": "Proteins=P1|Positions within proteins|Localization prob|Score diff {}|"
    "*Sequence window|Intensity|Intensity___1|*Intensity {}|Intensity {}___1|Reverse=|id",
    "FragPipe's peptides": f"*Peptide Sequence|Start|End|{PROTEIN}*{{}} Intensity",
    "FragPipe's modified peptides": "Peptide Sequence=AK|*Modified Sequence|"
    f"{PROTEIN}{{}} Spectral Count|*{{}} Intensity",
    "FragPipe's sites": "*Index|Gene=X|Protein=sp|Protein ID=P1|Best Localization Probability|"
    "{} Localization Probability|{} Intensity|*{} MaxLFQ Intensity",
    "FragPipe's channels": "Protein=sp|*Protein ID|Entry Name=X_HUMAN|Length|Percent Coverage|"
    "Protein Probability|Top Peptide Probability|Razor Peptides|Total Spectral Count|"
    "Total Intensity|Unique Intensity|Razor Intensity|Indistinguishable Proteins=|*{}",
    "TMT-Integrator's proteins": f"*Index|NumberPSM|Gene=X|MaxPepProb|{PROTEIN}"
    "Indistinguishable Proteins=|ReferenceIntensity|*{}|RefInt_plex1",
    "TMT-Integrator's sites": "*Index|Gene=X|ProteinID=P1|Peptide=AK|Start|End|MaxPepProb|"
    "Spectrum Number|Protein=sp|Entry Name=X_HUMAN|Mapped Genes=|ReferenceIntensity|*{}",
    "DIA-NN's genes": "*Genes|N.Sequences|N.Proteotypic.Sequences|*{}",
    "Spectronaut's MS2": "*PG.ProteinGroups|[1] {}.PG.Qvalue|*[1] {}.PG.MS2Quantity",
    "Spectronaut's accessions": "*PG.ProteinAccessions|[1] {}.PG.Qvalue|*[1] {}.PG.Quantity",
    "Spectronaut's sites": "PG.ProteinGroups=P1|*PTM.CollapseKey|PTM.Multiplicity|"
    "[1] {}.PTM.SiteProbability|*[1] {}.PTM.Quantity",
    "CPTAC's counts": "*Gene|*{} Spectral Counts|{} Unshared Spectral Counts|"
    "Total Spectral Counts|Total Unshared Spectral Counts|NCBIGeneID",
    "CPTAC's areas": "*Gene|*{} Area|{} Unshared Area|NCBIGeneID",
    "xcms's diffreport": "*name|fold|tstat|pvalue|anova|mzmed|mzmin|mzmax|rtmed|rtmin|rtmax|"
    "npeaks|*{}",
    "MZmine 2, filtered": "*row ID|row m/z|row retention time|*{} filtered Peak area",
    "MZmine 3": "*id|mz|mz_range:min|rt|rt_range:min|area|height|datafile:{}:rt|"
    "datafile:{}:height|*datafile:{}:area",
    "MS-DIAL 5": f"*Alignment ID|Average Rt(min)|Average Mz|{MS_DIAL}Matched peaks count|*{{}}",
    "MS-DIAL for GC": "*Alignment ID|Average Rt(min)|Average RI|Quant mass|"
    f"{MS_DIAL}Fragment presence %|*{{}}",
    "MS-DIAL for ion mobility": f"*Alignment ID|Average Mz|Average CCS|{MS_DIAL}*{{}}",
    "GISTIC's lesions": "*Unique Name|Descriptor=1q22|Wide Peak Limits=chr1|q values|"
    "Residual q values after removing segments shared with higher peaks|Broad or Focal=|"
    "Amplitude Threshold=t|*{}",
    "GenomeStudio with dashes": "*TargetID|*AVG_Signal-{}|BEAD_STDEV-{}|Detection-{}",
    "GenomeStudio at GEO": "*ID_REF|*{}.AVG_Signal|{}.BEAD_STDERR|{}.Detection Pval",
    "GEO's signals": "*ID_REF|{} Unmethylated Signal|*{} Methylated signal|{} Detection Pval",
    "PLINK, transposed": "CHR|*SNP|(C)M|POS|COUNTED=A|ALT=G|*{}",
}
DISCOVERER = {
    "*Accession|Number of Peptides|Abundance {}|*Abundances Normalized {}": "F{} Sample",
    "*Accession|# Peptides|Abundances Count: {}|*Abundances (Scaled): {}": "F{}: Sample",
    "*Annotated Sequence|# PSMs|*Abundance: {}|Abundances Count: {}": "F{}: Sample",
}


@pytest.mark.parametrize("tool", WIDE)
def test_only_the_values_of_the_samples_are_read(tool):
    assert_read(read_dataset(write(wide(WIDE[tool]))))


@pytest.mark.parametrize("tool", WIDE)
def test_a_header_in_lower_case_reads_alike(tool):
    frame = wide(WIDE[tool]).rename(columns=str.lower)
    assert_read(read_dataset(write(frame)), [name.lower() for name in IDS])


@pytest.mark.parametrize(
    ("header", "form"),
    [
        *DISCOVERER.items(),
        (
            PROTEIN_GROUPS + "Reporter intensity corrected 1|*Reporter intensity corrected {}",
            "{} a",
        ),
        (WIDE["MS-DIAL 5"], "Reference_{}"),
        (WIDE["MS-DIAL 5"], "{}_lipid"),
    ],
)
def test_samples_keep_the_names_that_the_tool_gave_them(header, form):
    ids = [form.format(i + 1) for i in range(12)]
    assert_read(read_dataset(write(wide(header, ids))), ids)


def test_the_channels_of_a_single_experiment_are_samples():
    frame = wide(PROTEIN_GROUPS + "*Reporter intensity corrected {}", range(1, 13))
    assert_views(read_dataset(write(frame)), VALUES)


def test_maxquant_marks_decoys_under_a_new_name():
    frame = wide(PROTEIN_GROUPS + "*LFQ intensity {}|Decoy=")
    decoy = frame[:1].assign(**{"Protein IDs": "REV__P9", "Decoy": "+"})
    assert_read(read_dataset(write(pd.concat([frame, decoy]))))


@pytest.mark.parametrize(
    "details",
    [
        "label=ASV|*Group|numASVs",
        "#FID|*IID|PHENO1|ALLELE_CT|NAMED_ALLELE_DOSAGE_SUM",
        "*#IID|ALLELE_CT|DENOM",
    ],
)
def test_what_stands_before_the_features_is_not_one(details):
    front = wide(details)[:12].replace(dict(zip(FEATURES, IDS, strict=False)))
    assert_read(read_dataset(write(front.join(pd.DataFrame(VALUES, columns=FEATURES)))))


@pytest.mark.parametrize(
    "header",
    [
        "SampleID|OlinkID|Quantified_value|LODQuant|MissingFreq",
        "SampleID|OlinkID|PCNormalizedNPX|Count|ExtNPX",
        "R.FileName|PTM.CollapseKey|PTM.Quantity|PG.Quantity|PTM.SiteProbability",
    ],
)
def test_a_long_report_is_read_by_its_own_measure(header):
    columns = np.repeat(IDS, 30), FEATURES * 12, VALUES.ravel(), *normal(2, 360)
    frame = pd.DataFrame(dict(zip(header.split("|"), columns, strict=True)))
    assert_read(read_dataset(write(frame)))


@pytest.mark.parametrize(
    "header",
    [
        "bcr_patient_uuid=u|*bcr_sample_barcode",
        "cases.case_id=u|cases.submitter_id=P1|samples.sample_id=v|*samples.submitter_id",
    ],
)
def test_a_table_of_specimens_describes_each_sample(header):
    frame = wide(header)[:12].replace(dict(zip(FEATURES, IDS, strict=False)))
    pd.DataFrame(VALUES, IDS, FEATURES).to_csv("b.csv")
    dataset = read_dataset("b.csv", write(frame.assign(initial_weight=range(100, 112))))
    assert_read(dataset)
    assert dataset.annotations["initial_weight"].tolist() == [*range(100, 112)]
