"""A clinical table for the samples of ``three_blobs``, whose classes differ in survival."""

import numpy as np
import pandas as pd

SURVIVAL = {"survival_time_from": "OS_MONTHS", "survival_event_from": "OS_STATUS"}
PAIR = "days_to_death,days_to_last_follow_up"


def clinic(sample_ids):
    rng, n = np.random.default_rng(0), len(sample_ids)
    death, end = rng.exponential(40 / 3.0 ** (np.arange(n) % 3)), rng.uniform(20, 60, n)
    columns = {
        "OS_MONTHS": np.minimum(death, end).round(6),
        "OS_STATUS": np.where(death < end, "1:DECEASED", "0:LIVING"),
        "age": rng.normal(60, 10, n).round(1),
        "stage": rng.choice(["early", "early", "late"], n),
    }
    return pd.DataFrame(columns, sample_ids).rename_axis("sample_id")


def tcga(n=150):
    """Annotations with one time for the dead and one for the living; the true days; who died."""
    rng = np.random.default_rng(0)
    death, end = rng.exponential(500 * 2.5 ** (np.arange(n) % 3)), rng.uniform(300, 2500, n)
    days, died = np.ceil(np.minimum(death, end)), death < end
    table = {
        "vital_status": np.where(died, "Dead", "Alive").tolist(),
        "days_to_death": np.where(died, days, np.nan),
        "days_to_last_follow_up": np.where(died, np.nan, days),
    }
    return table, days, died
