"""Generated views as they come off an instrument: unequal depth or loading, and gaps.

Each case draws one view of three classes. ``CASES`` also says what its recipe should do.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

N_SAMPLES = 135
CLASSES = np.repeat([0, 1, 2], N_SAMPLES // 3)
_COLUMN = (N_SAMPLES, 1)


class Case(NamedTuple):
    draw: Callable[[Generator], np.ndarray]
    depth: str
    gaps: str = "random"
    gap_mark: float | None = None


def biology(
    rng: Generator, width: int, n_markers: int, classes: np.ndarray = CLASSES
) -> np.ndarray:
    """On a log scale: noise of each feature's own size, two pathways, and the classes' markers."""
    noise = rng.uniform(0.3, 0.6, width) * rng.standard_t(10, (len(classes), width))
    pathways = rng.normal(size=(len(classes), 2)) @ rng.laplace(0, 0.05, (2, width))
    effects = np.zeros((classes.max() + 1, width))
    markers = rng.choice(width, n_markers, replace=False)
    effects[rng.integers(len(effects), size=n_markers), markers] = rng.choice([-1, 1], n_markers)
    return noise + pathways + effects[classes] * max(0.9, 6 / n_markers**0.5)


def reads(
    rng: Generator, width: int, depths: np.ndarray, usual: float = 60, n_markers: int = 90
) -> np.ndarray:
    amounts = usual * rng.lognormal(0, 1.4, width) * np.exp(biology(rng, width, n_markers))
    return rng.poisson(amounts * depths).astype(float)


def log_intensities(rng: Generator, width: int = 700, n_markers: int = 90) -> np.ndarray:
    return rng.gamma(6, 0.8, width) + 20 + biology(rng, width, n_markers)


def censored(rng: Generator, logs: np.ndarray, limit: np.ndarray | float = 23) -> np.ndarray:
    """Less the features that hardly any sample has."""
    logs = np.where(logs + rng.logistic(0, 0.25, logs.shape) < limit, np.nan, logs)
    return logs[:, np.isnan(logs).mean(axis=0) < 0.8]


def _depths(rng: Generator, spread: float = 0.5) -> np.ndarray:
    return rng.lognormal(0, spread, _COLUMN)


def _two_runs(rng: Generator) -> np.ndarray:
    return _depths(rng, 0.15) * rng.choice([1, 4], _COLUMN)


def _estimated(rng: Generator) -> np.ndarray:
    counts = reads(rng, 900, _depths(rng))
    return counts * np.where(rng.random(900) < 0.6, rng.beta(20, 1, counts.shape), 1)


def _few_huge(rng: Generator) -> np.ndarray:
    """Per million, where globin takes from a tenth to most of the reads."""
    counts = reads(rng, 900, _depths(rng))
    counts[:, :2] = counts.sum(axis=1, keepdims=True) * rng.lognormal(-1.5, 1.2, _COLUMN)
    return 1e6 * counts / counts.sum(axis=1, keepdims=True)


def _loaded(rng: Generator) -> np.ndarray:
    return log_intensities(rng) + rng.uniform(-0.9, 0.9, _COLUMN)


def _loaded_ratios(rng: Generator) -> np.ndarray:
    """As NPX values are, each around 0 and each with a slightly different response."""
    return biology(rng, 360, 60) + rng.normal(0, 0.5, _COLUMN) * rng.normal(1, 0.12, 360)


def _small_panel(rng: Generator) -> np.ndarray:
    return censored(rng, log_intensities(rng, 40, 14) + rng.normal(0, 0.7, _COLUMN), 23.3)


def _dropped(rng: Generator, values: np.ndarray, mark: float) -> np.ndarray:
    return np.where(rng.random(values.shape) < rng.beta(2, 16, _COLUMN), mark, values)


def _off_in_a_class(rng: Generator) -> np.ndarray:
    """The classes differ in nothing but the proteins that they lack."""
    logs = rng.permuted(log_intensities(rng), axis=0)
    lacking = np.arange(700) // 20 == CLASSES[:, None]
    return censored(rng, logs - 7 * lacking)


def _plexes(rng: Generator) -> np.ndarray:
    logs, plex = log_intensities(rng), rng.permutation(N_SAMPLES) % 9
    missed = logs.mean(axis=0) + rng.normal(0, 1.5, (9, logs.shape[1])) < 23.5
    return np.where(missed[plex], np.nan, logs)[:, missed.mean(axis=0) < 0.8]


def _by_class(rng: Generator, levels: list[float], spread: float) -> np.ndarray:
    return np.array(levels)[CLASSES, None] * _depths(rng, spread)


def _body_size(rng: Generator) -> np.ndarray:
    shape = rng.lognormal(3, 1, 14) * rng.lognormal(0, 0.08, (N_SAMPLES, 14))
    return shape * _by_class(rng, [1, 1.5, 2.2], 0.06)


def _brightness(rng: Generator) -> np.ndarray:
    scene = 0.6 + 0.4 * np.sin(np.linspace(0, 9, 144))
    return scene * _by_class(rng, [60, 110, 170], 0.07) + rng.normal(0, 6, (N_SAMPLES, 144))


def _drug_sensitivity(rng: Generator) -> np.ndarray:
    response = _by_class(rng, [1, 2, 3], 0.06) * rng.uniform(0, 1.5, 120)
    return rng.normal(6, 1, 120) + response + rng.normal(0, 0.6, response.shape)


def _mutation_load(rng: Generator) -> np.ndarray:
    return rng.poisson(rng.lognormal(0, 0.8, 96) * _by_class(rng, [0.6, 3, 15], 0.2)).astype(float)


def _on_and_off(rng: Generator) -> np.ndarray:
    return rng.normal(10, 0.6, (N_SAMPLES, 60)) * (rng.random((3, 60)) < 0.7)[CLASSES]


def _cycles(rng: Generator) -> np.ndarray:
    """Ct values, with 40 for a target that is too rare and for a reaction that failed."""
    cycles = rng.normal(29, 3.5, 90) - 1.4 * biology(rng, 90, 25) + rng.normal(0, 0.8, _COLUMN)
    is_rare = cycles + rng.logistic(0, 0.5, cycles.shape) > 33
    return np.where(is_rare | (rng.random(cycles.shape) < 0.04), 40, cycles)


CASES = {
    "estimated counts": Case(_estimated, "ratios"),
    "30 antibodies": Case(lambda rng: reads(rng, 30, _depths(rng), n_markers=12), "ratios"),
    "low counts": Case(lambda rng: reads(rng, 1500, _depths(rng), 2, 240), "ratios"),
    "two runs, one four times as deep": Case(lambda rng: reads(rng, 900, _two_runs(rng)), "ratios"),
    "a few huge features": Case(_few_huge, "ratios"),
    "unequal loading": Case(_loaded, "ratios"),
    "unequal loading in ratios": Case(_loaded_ratios, "ratios"),
    "raw intensities with zeros": Case(
        lambda rng: np.nan_to_num(2 ** censored(rng, _loaded(rng))), "ratios", "low", 0
    ),
    "40 proteins with a limit": Case(_small_panel, "ratios", "low"),
    "zeros among logs": Case(
        lambda rng: _dropped(rng, log_intensities(rng), 0), "none", "random", 0
    ),
    "-999 among ratios": Case(
        lambda rng: _dropped(rng, biology(rng, 400, 70), -999), "none", "random", -999
    ),
    "proteins that a class lacks": Case(_off_in_a_class, "none", "low"),
    "half of the samples are poor": Case(
        lambda rng: censored(rng, log_intensities(rng), rng.choice([22, 24.5], _COLUMN)),
        "none",
        "low",
    ),
    "Ct values with 40 for undetected": Case(_cycles, "ratios", "low", 40),
    "gaps by plex": Case(_plexes, "none"),
    "body size": Case(_body_size, "none"),
    "brightness": Case(_brightness, "none"),
    "drug sensitivity": Case(_drug_sensitivity, "none"),
    "load of mutations": Case(_mutation_load, "none"),
    "features that are on or off": Case(_on_and_off, "none"),
}
