"""A clinical table for the samples of ``three_blobs``, whose classes differ in survival."""

import numpy as np
import pandas as pd

SURVIVAL = {"survival_time_from": "OS_MONTHS", "survival_event_from": "OS_STATUS"}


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
