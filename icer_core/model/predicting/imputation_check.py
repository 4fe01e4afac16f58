"""How well each view is imputed on held-out rows, beside two simple rivals."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import euclidean_distances

from icer_core.data.dataset import Matrix
from icer_core.model.predicting.imputation import (
    ViewImputer,
    estimate_prepared,
    fit_decoder,
    fit_imputers,
    inverse_of,
)
from icer_core.reports.views import ImputationError

_HELD_OUT, _MOST_HELD_OUT = 0.2, 300
_NEIGHBOURS = 10
_FEATURES_IN_BLOCK = 2000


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
    undecoded = [np.zeros((seen.sum(), 1), np.float32) for seen in known_mask.T]
    imputers = fit_imputers(known, known_mask, members[~held], undecoded)
    reports: list[ImputationError] = []
    for v, name in enumerate(names):
        rows = held & mask[:, v]
        errors: list[float | None] = [None] * 3
        if rows.any():
            asked = [view[rows] for view in views], mask[rows]
            errors = _errors(
                imputers[v],
                inverse_of(known[v][known_mask[:, v]]),
                estimate_prepared(imputers, *asked, v),
                _neighbour_weights(*asked, known, known_mask, v),
                originals[v],
                held[mask[:, v]],
            )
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


def _errors(
    imputer: ViewImputer,
    inverse: np.ndarray,
    estimates: np.ndarray,
    neighbours: sparse.csr_array,
    original: Matrix,
    held: np.ndarray,
) -> list[float | None]:
    """Of the estimates, the mean and the neighbours. Each block of features is decoded in turn."""
    original = original if isinstance(original, np.ndarray) else original.tocsc()
    squares = np.zeros(3)
    for start in range(0, original.shape[1], _FEATURES_IN_BLOCK):
        block = original[:, start : start + _FEATURES_IN_BLOCK]
        sources, truth = block[~held], _dense(block[held]).astype(np.float64)
        decoder, bounds = fit_decoder(inverse, sources)
        guesses = [
            replace(imputer, decoder=decoder, bounds=bounds).decode(estimates),
            sources.astype(np.float64).mean(axis=0),
            _dense(neighbours @ sources),
        ]
        squares += [np.square(truth - guess).sum() for guess in guesses]
    return np.sqrt(squares / (held.sum() * original.shape[1])).tolist()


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
