"""The tables that a release is given. They are kept beside what it made of them."""

import numpy as np
import pandas as pd

STUDY, STACKED = ("rna.csv", "clinic.csv"), ("rna_monday.csv", "rna_friday.csv")
ANNOTATIONS = "patients.csv"


def write_inputs(folder):
    """Four equal groups, so that a fit with three clusters has alternatives."""
    folder.mkdir()
    rng, rows = np.random.default_rng(0), np.arange(48)
    ids = pd.Index([f"P{row:02d}" for row in rows], name="sample_id")
    groups, is_late = rows % 4, rows >= 24
    values = 6 * np.eye(4, 5)[groups] + 4 * is_late[:, None] + rng.normal(size=(48, 5))
    rna = pd.DataFrame(values.round(2), ids, [f"GENE{j}" for j in range(5)])
    clinic = {
        "pressure": (100 + 15 * groups + 3 * rng.normal(size=48)).round(),
        "tissue": np.array(["lung", "skin", "gut", "bone"])[groups],
    }
    patients = {
        "site": np.where(is_late, "north", "south"),
        "subtype": np.where(rows % 12 < 2, np.array([*"ABCD"])[groups], ""),
        "days": rng.exponential(300 * (1 + groups)).round() + 1,
        "died": (rng.random(48) < 0.8).astype(int),
        "age": rng.integers(40, 80, 48),
    }
    tables = {
        STUDY[0]: rna,
        STUDY[1]: pd.DataFrame(clinic, ids)[:-4],
        STACKED[0]: rna[~is_late],
        STACKED[1]: rna[is_late],
        ANNOTATIONS: pd.DataFrame(patients, ids),
    }
    for name, table in tables.items():
        table.to_csv(folder / name)


def as_upload(folder, names, field="file"):
    return [(field, (name, (folder / name).read_bytes())) for name in names]
