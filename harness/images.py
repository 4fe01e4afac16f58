"""Multi-view sets of images, built as the papers on deep multi-view clustering build theirs.

The views of a sample are different images of one class, so the class is all that they share.
"""

import gzip
from pathlib import Path

import numpy as np
from scipy import ndimage

from harness.cases import Arrays, blank_and_shuffle
from icer_core.experiments.missingness import draw_mask

_MISSING_RATE = 0.25


def read_images(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """(N, 28, 28) from 0 to 1, and the classes, from the training files of (Fashion-)MNIST."""
    pixels = gzip.decompress((folder / "train-images-idx3-ubyte.gz").read_bytes())
    classes = gzip.decompress((folder / "train-labels-idx1-ubyte.gz").read_bytes())
    images = np.frombuffer(pixels, np.uint8, offset=16).reshape(-1, 28, 28) / np.float32(255)
    return images, np.frombuffer(classes, np.uint8, offset=8).astype(int)


def three_images(images: np.ndarray, classes: np.ndarray, seed: int, n: int = 10_000) -> Arrays:
    """Each of three views is a random image of the sample's class."""
    rng = np.random.default_rng([12, seed])
    rows = rng.permutation(len(classes))[:n]
    views = [images[rows], *(images[_classmates(classes, rng)[rows]] for _ in range(2))]
    return _with_gaps(views, classes[rows], rng)


def turned_and_noisy(images: np.ndarray, classes: np.ndarray, seed: int, n: int = 30_000) -> Arrays:
    """An image turned by up to 45 degrees, and another of its class under uniform noise."""
    rng = np.random.default_rng([13, seed])
    rows = rng.permutation(len(classes))[:n]
    turned = [ndimage.rotate(x, rng.uniform(-45, 45), reshape=False, order=1) for x in images[rows]]
    others = images[_classmates(classes, rng)[rows]]
    noisy = (others + rng.random(others.shape, np.float32)).clip(0, 1)
    return _with_gaps([np.array(turned), noisy], classes[rows], rng)


def _classmates(classes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each image, another of its class. None is taken twice."""
    mates = np.empty(len(classes), int)
    for label in np.unique(classes):
        members = rng.permutation(np.flatnonzero(classes == label))
        mates[members] = np.roll(members, 1)
    return mates


def _with_gaps(views: list[np.ndarray], labels: np.ndarray, rng: np.random.Generator) -> Arrays:
    mask = draw_mask(len(labels), len(views), _MISSING_RATE, "paper", rng)
    flat = [view.reshape(len(labels), -1) for view in views]
    return blank_and_shuffle(flat, mask, labels, int(rng.integers(2**32)))
