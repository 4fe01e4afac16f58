"""Batch effects away from a view's principal axes, where plain least squares is safe.

Along the axes a batch's mix of clusters moves its mean too. So what an offset moves there is given
back as a shift, and left to ``shifts.py``.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from icer_core.data.dataset import Matrix
from icer_core.preparation.design import SWEEPS, Design
from icer_core.preparation.effects import BatchEffects, Correction
from icer_core.preparation.reduction import Preparation


def no_effects(preparation: Preparation, count: int) -> BatchEffects:
    width = 0 if preparation.unit_rows or preparation.stays_sparse else len(preparation.scale)
    offsets = np.zeros((count, width), np.float32)
    return BatchEffects(offsets, np.zeros((count, len(preparation.gain))))


def fit_offsets(
    preparation: Preparation, rows: Matrix, design: Design, names: Sequence[str]
) -> BatchEffects:
    """For these terms of the design, each in turn on what the others leave."""
    correction = Correction(design, no_effects(preparation, design.n_effects))
    for _ in range(SWEEPS if len(names) > 1 else 1):
        for name in names:
            add_offsets(preparation, rows, correction, design.terms[name], design.spans[name])
    return correction.effects


def add_offsets(
    preparation: Preparation,
    rows: Matrix,
    correction: Correction,
    term: sparse.csr_array,
    span: slice,
) -> None:
    """Add to the effects in ``span`` what the (L, n) ``term`` explains of the corrected rows."""
    effects = correction.effects
    if not effects.offsets.shape[1]:
        return
    sums, counts = np.zeros((2, term.shape[0], effects.offsets.shape[1]))
    for part, values, held, *_ in preparation.blocks(rows):
        assert held is not None
        correction.remove_offsets(part, values, held)
        sums += term[:, part] @ ((values - preparation.shift) * held)
        counts += term[:, part].power(2) @ held
    sums /= counts.clip(1)
    effects.offsets[span] += sums
    effects.shifts[span] -= (sums * preparation.scale) @ preparation.components


def moves(preparation: Preparation, effects: BatchEffects, span: slice) -> np.ndarray:
    """How far these effects move a prepared row, through their offsets and shifts together."""
    total = effects.shifts[span]
    if effects.offsets.shape[1]:
        total = total + (effects.offsets[span] * preparation.scale) @ preparation.components
    return total * preparation.gain


def gain_of(preparation: Preparation) -> float:
    """From reduced to prepared units. It is 0 for a constant view, which nothing moves."""
    return float(preparation.gain[0]) or 1.0
