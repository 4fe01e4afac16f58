"""How well each view is imputed on held-out rows, beside two simple rivals."""

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import euclidean_distances

from icer_core.data.dataset import Matrix
from icer_core.model.predicting.imputation import estimate, fit_imputers
from icer_core.reports.views import ImputationError

_HELD_OUT, _MOST_HELD_OUT = 0.2, 300
_NEIGHBOURS = 10


def check_imputation(
    names: list[str],
    views: list[np.ndarray],
    mask: np.ndarray,
    members: np.ndarray,
    originals: list[Matrix],
) -> list[ImputationError]:
    """The samples come in random order. The other arguments are as for ``fit_imputers``."""
    held = np.arange(len(mask)) < min(_HELD_OUT * len(mask), _MOST_HELD_OUT)
    held &= mask.sum(axis=1) > 1
    for seen in mask.T:
        held &= ~seen | (seen & ~held).any()  # every view keeps some rows to learn from
    known, known_mask = [view[~held] for view in views], mask[~held]
    sources = [rows[~held[seen]] for rows, seen in zip(originals, mask.T, strict=True)]
    imputers = fit_imputers(known, known_mask, members[~held], sources)
    reports: list[ImputationError] = []
    for v, name in enumerate(names):
        rows = held & mask[:, v]
        errors: list[float | None] = [None] * 3
        if rows.any():
            asked = [view[rows] for view in views], mask[rows]
            guesses = [
                estimate(imputers, *asked, v),
                sources[v].astype(np.float64).mean(axis=0),
                _neighbour_weights(*asked, known, known_mask, v) @ sources[v],
            ]
            truth = _dense(originals[v][rows[mask[:, v]]]).astype(np.float64)
            errors = [float(np.sqrt(np.square(truth - _dense(g)).mean())) for g in guesses]
        reports.append(
            {
                "view": name,
                "n_rows": int(rows.sum()),
                "error": errors[0],
                "mean_error": errors[1],
                "neighbours_error": errors[2],
            }
        )
    return reports


def _neighbour_weights(
    asked: list[np.ndarray],
    asked_mask: np.ndarray,
    known: list[np.ndarray],
    known_mask: np.ndarray,
    target: int,
) -> sparse.csr_array:
    """Averages over the donors of view ``target`` that are nearest in the views shared."""
    donors = known_mask[:, target]
    total, count = np.zeros((2, len(asked_mask), donors.sum()), np.float32)
    for v in set(range(len(asked))) - {target}:
        shared = np.outer(asked_mask[:, v], known_mask[donors, v])
        squares = euclidean_distances(asked[v], known[v][donors], squared=True)
        total += shared * squares / asked[v].shape[1]
        count += shared
    distances = np.divide(total, count, out=np.full_like(total, np.inf), where=count > 0)
    n = min(_NEIGHBOURS, distances.shape[1])
    nearest = np.argpartition(distances, n - 1, axis=1)[:, :n]
    parts = np.full(nearest.size, 1 / n), nearest.ravel(), np.arange(len(nearest) + 1) * n
    return sparse.csr_array(parts, shape=distances.shape)


def _dense(rows: Matrix) -> np.ndarray:
    return rows if isinstance(rows, np.ndarray) else rows.toarray()
