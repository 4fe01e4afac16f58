"""The tutorial's tables: scikit-learn's wines, as if three laboratories had each measured some.

The measurements and the cultivars are by M. Forina and others (UCI Machine Learning Repository).
The split into views and the gaps are ours.
"""

import numpy as np
from sklearn.datasets import load_wine

from icer_core.experiments.missingness import mask_with_rates

_VIEWS = {
    "chemistry": ["alcohol", "malic_acid", "ash", "alcalinity_of_ash", "magnesium", "proline"],
    "phenols": ["total_phenols", "flavanoids", "nonflavanoid_phenols", "proanthocyanins"],
    "optics": ["color_intensity", "hue", "od280_od315"],
}
_MISSING_RATES = np.array([0.1, 0.3, 0.2])
_NEW_VIEWS = ("chemistry", "optics")


def example_tables() -> dict[str, str]:
    """Each file's text: three views, the labels, and in ``new`` one more wine per cultivar."""
    wines = load_wine(as_frame=True).frame
    wines = wines.rename(columns={"od280/od315_of_diluted_wines": "od280_od315"})
    wines = wines.set_axis([f"wine-{i:03d}" for i in wines.index]).rename_axis("sample_id")
    new = wines.groupby("target").head(1)
    old = wines.drop(new.index)
    mask = mask_with_rates(len(old), _MISSING_RATES, np.random.default_rng(0))
    tables = {name: old.loc[mask[:, v], _VIEWS[name]] for v, name in enumerate(_VIEWS)}
    tables["labels"] = old["target"].map(dict(enumerate("ABC"))).rename("cultivar")
    tables |= {f"new/{name}": new[_VIEWS[name]] for name in _NEW_VIEWS}
    return {f"{name}.csv": table.to_csv() for name, table in tables.items()}
