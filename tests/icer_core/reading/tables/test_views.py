"""Columns and rows of a view's table that are neither samples nor features."""

import numpy as np
import pandas as pd
import pytest

from icer_core import read_dataset
from tests.icer_core.reading.support import assert_views, normal, says, text

IDS = [f"M{i:02d}" for i in range(12)]
GENES = pd.DataFrame(normal(30, 12), [f"g{j}a" for j in range(30)], IDS)
SAMPLES = GENES.T.rename_axis("sample")


def export(corner, **details):
    frame = pd.concat([pd.DataFrame(details, GENES.index), GENES], axis=1)
    return frame.to_csv(sep="\t", index_label=corner)


EXPORTS = {
    "featureCounts": "# Program:featureCounts\n"
    + export("Geneid", Chr="1;1", Start="5;9", End="7;12", Strand="+;+", Length=range(90, 120)),
    "cBioPortal": export("Hugo_Symbol", Entrez_Gene_Id=range(100, 130)),
    "GCT": "#1.2\n30\t12\n" + export("Name", Description="na"),
    "GEO": f'!Series_title\t"x"\n!table_begin\n{export("ID_REF")}!table_end\n',
    "QIIME": "# Constructed from biom file\n" + export("#OTU ID", taxonomy="k__Bacteria"),
}


@pytest.mark.parametrize("tool", EXPORTS)
def test_what_describes_the_features_is_not_a_sample(tool):
    SAMPLES.iloc[:, :2].add_prefix("other ").to_csv("b.csv")
    dataset = read_dataset(text("a.txt", EXPORTS[tool]), "b.csv")
    assert_views(dataset, SAMPLES, SAMPLES.iloc[:, :2])
    assert (dataset.sample_ids, dataset.warnings) == (IDS, ())


def test_a_spectrum_has_its_samples_in_columns():
    GENES.set_axis(np.arange(30) + 100.5).to_csv("a.csv", index_label="m/z")
    dataset = read_dataset("a.csv")
    assert_views(dataset, SAMPLES)
    assert dataset.feature_names[0][0] == "100.5"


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
    "'baseMean'": GENES.assign(baseMean=1.5).to_csv(index_label="gene"),
    "'group'": GENES.to_csv(index_label="gene").replace("\n", "\ngroup" + ",u,v" * 6 + "\n", 1),
    "sum of the others": pd.concat([SAMPLES, SAMPLES.sum().to_frame().T]).to_csv(index=False),
}


@pytest.mark.parametrize("phrase", DOUBTFUL)
def test_what_may_not_be_data_gets_a_warning(phrase):
    assert says(read_dataset(text("a.csv", DOUBTFUL[phrase])).warnings, phrase)
