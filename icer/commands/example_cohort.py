"""A simulated study of three subtypes, with a validation cohort from another hospital."""

import numpy as np
import pandas as pd

_SHARES, _MEDIAN_MONTHS = np.array([0.42, 0.33, 0.25]), np.array([90, 45, 18])
_SITES = ("Oslo", "Turin", "Ghent")
# By assay: how its features are called, their number, and the share of patients who have it
_ASSAYS = {"rna": ("gene", 300, 0.9), "methylation": ("cg", 120, 0.7), "protein": ("prot", 40, 0.8)}
_MARKING = 0.1  # the share of the features that each subtype moves
_VALIDATION_GENES = 250


def cohort_tables() -> dict[str, str]:
    """Each file's text. The validation cohort has no methylation, and fewer genes."""
    rng = np.random.default_rng(0)
    discovery = _patients("D", rng.integers(2, size=160), rng)
    validation = _patients("V", np.full(100, 2), rng)
    patients, tables = pd.concat([discovery, validation]), {}
    for assay, (prefix, width, share) in _ASSAYS.items():
        values = _measured(assay, width, patients, rng)
        features = [f"{prefix}{j:03d}" for j in range(width)]
        tables[assay] = pd.DataFrame(values, patients.index, features)[
            rng.random(len(patients)) < share
        ]
    tables["clinical"] = patients.drop(columns="subtype").assign(
        site=np.array(_SITES)[patients["site"]]
    )
    files = {
        f"{folder}/{name}.csv": table[table.index.isin(own.index)]
        for folder, own in (("discovery", discovery), ("validation", validation))
        for name, table in tables.items()
    }
    del files["validation/methylation.csv"]
    files["validation/rna.csv"] = files["validation/rna.csv"].iloc[:, :_VALIDATION_GENES]
    return {name: table.to_csv() for name, table in files.items()}


def _patients(prefix: str, sites: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    n = len(sites)
    subtype, age = rng.choice(3, n, p=_SHARES), rng.normal(62, 10, n).round()
    death = rng.exponential(_MEDIAN_MONTHS[subtype] / np.log(2) * np.exp((62 - age) / 40))
    leaving = rng.uniform(24, 120, n)
    columns = {
        "subtype": subtype,
        "site": sites,
        "age": age.astype(int),
        "sex": rng.choice(["female", "male"], n),
        "months": np.minimum(death, leaving).round(1),
        "status": np.where(death < leaving, "Dead", "Alive"),
    }
    return pd.DataFrame(columns, pd.Index([f"{prefix}-{i:03d}" for i in range(n)], name="patient"))


def _measured(
    assay: str, width: int, patients: pd.DataFrame, rng: np.random.Generator
) -> np.ndarray:
    """Read counts at varying depth, fractions, or log intensities, each with a site's effect."""
    markers = rng.choice([-1.0, 0, 1], (3, width), p=[_MARKING / 2, 1 - _MARKING, _MARKING / 2])
    sites = rng.normal(0, 0.25, (len(_SITES), width))
    signal = 1.2 * markers[patients["subtype"]] + sites[patients["site"]]
    signal += rng.normal(0, 0.6, signal.shape)
    if assay == "rna":
        depth = rng.normal(0, 0.3, (len(patients), 1))
        return rng.poisson(np.exp(rng.normal(4, 1, width) + depth + signal))
    if assay == "methylation":
        return (1 / (1 + np.exp(-rng.normal(0, 1, width) - signal))).round(3)
    return (rng.normal(20, 2, width) + signal).round(2)
