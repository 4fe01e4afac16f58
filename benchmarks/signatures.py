"""Whether a signature's figure is what its panel gets on samples that the fit never saw.

python -m benchmarks.signatures STUDIES [NAME...]

A model is fitted to half of a study. The other half is labelled by the full model, and by a panel
of 20 features of the view with the largest share.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestCentroid

from benchmarks.running import print_header, print_row
from harness.cases import Arrays, load_case
from icer_core import ICER, IcerWarning

STUDIES = ("brca", "cll", "gbm", "acc-raw", "teaseq", "cptac_ucec")
_MOST_SAMPLES = 1200


def _frames(arrays: Arrays, rows: np.ndarray) -> dict[str, pd.DataFrame]:
    frames = {}
    for v, view in enumerate(arrays.views):
        own = rows[arrays.mask[rows, v] > 0]
        frames[f"view_{v}"] = pd.DataFrame(view[own], [f"S{i}" for i in own]).add_prefix("f")
    return frames


def measure(arrays: Arrays) -> list[float]:
    rows = np.flatnonzero(arrays.mask.any(axis=1))[:_MOST_SAMPLES]
    fitted, new = _frames(arrays, rows[::2]), _frames(arrays, rows[1::2])
    model = ICER(arrays.n_clusters).fit(fitted)
    signature = model.signature(fitted)
    view, last = signature["view"], signature["sizes"][-1]
    panel = new[view][signature["features"]]
    full = model.predict_frame(new).label[panel.index]
    by_rule = model.predict_frame({view: panel}, signature=signature).label[panel.index]
    by_model = model.predict_frame({view: panel}).label[panel.index]

    # The usual panel: each cluster's strongest markers in turn, and the nearest centroid.
    markers = model.markers(fitted).query("view == @view")
    turns = markers.groupby("cluster").cumcount().sort_values(kind="stable").index
    features = markers.feature[turns].unique()[: len(panel.columns)]
    learnt, held_out = (x[view][features] for x in (fitted, new))
    learnt, held_out = (((x - learnt.mean()) / learnt.std()).fillna(0) for x in (learnt, held_out))
    centroids = NearestCentroid().fit(learnt, model.predict_frame(fitted).label[learnt.index])
    found = [float((x == full).mean()) for x in (by_rule, by_model, centroids.predict(held_out))]
    return [signature["accuracy"], last["low"], last["high"], *found]


if __name__ == "__main__":
    warnings.simplefilter("ignore", IcerWarning)
    print_header("study", "claimed", "low", "high", "new samples", "predict alone", "markers")
    figures = []
    for name in sys.argv[2:] or STUDIES:
        figures.append(measure(load_case(Path(sys.argv[1]), name, 0, 0)))
        print_row(name, *figures[-1])
    print_row("mean", *np.mean(figures, axis=0))
