"""A release's model files. As a script it writes them, with whichever ICER is on the path."""

import json
import sys
import warnings
from pathlib import Path

import numpy as np

from icer_core import ICER, IcerWarning

PRESETS = ("default", "paper")


def ask_model(model, folder):
    views = dict(np.load(folder / "samples.npz"))
    with warnings.catch_warnings(action="ignore", category=IcerWarning):
        tables = {
            name: getattr(model, name)(views)
            for name in ("predict_frame", "predict_proba", "transform", "project")
        }
        tables |= {"shares": model.sample_contributions(views), **model.impute(views)}
    answers = {name: np.asarray(x, float).round(5).tolist() for name, x in tables.items()}
    reports = ("view_contributions_", "history_", "candidates_", "imputation_errors_", "imbalance_")
    return answers | {name: getattr(model, name) for name in reports}


def _views(n):
    """A view of each kind, with gaps."""
    rng = np.random.default_rng(0)
    labels = np.arange(n) % 3

    def own(width):
        return np.arange(width) % 3 == labels[:, None]

    views = {
        "continuous": 3 * own(6) + rng.normal(size=(n, 6)),
        "counts": rng.poisson(0.5 + 6 * own(9)),
        "binary": rng.random((n, 9)) < 0.1 + 0.8 * own(9),
        "text": rng.poisson(0.01 + 0.3 * own(105)),
    }
    kept = (rng.random((n, 4)) < 0.7) | (np.arange(n)[:, None] % 4 == np.arange(4))
    views = {k: np.where(kept[:, [v]], x, np.nan) for v, (k, x) in enumerate(views.items())}
    views["continuous"][::8, 0] = np.nan
    return views


def _write(folder):
    folder.mkdir()
    views = _views(132)
    np.savez_compressed(folder / "samples.npz", **{k: x[:12] for k, x in views.items()})
    for preset in PRESETS:
        kinds = {"counts": "counts", "text": "text"}
        model = ICER(3, preset=preset, pretrain_epochs=4, epochs=10, view_kinds=kinds)
        with warnings.catch_warnings(action="ignore", category=IcerWarning):
            model.fit({name: view[12:] for name, view in views.items()})
        assert [view["kind"] for view in model.view_contributions_] == list(views)
        model.save(folder / f"{preset}.safetensors")
        (folder / f"{preset}.json").write_text(json.dumps(ask_model(model, folder)) + "\n")


if __name__ == "__main__":
    _write(Path(sys.argv[1]))
