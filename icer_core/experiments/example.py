"""A real multi-view data set that needs no download: scikit-learn's handwritten digits.

The digits and their labels are by E. Alpaydin and C. Kaynak (UCI Machine Learning Repository).
"""

import numpy as np
from sklearn.datasets import load_digits

from icer_core.experiments.missingness import mask_with_rates


def example_arrays(seed: int = 0) -> dict[str, np.ndarray]:
    """The contents of an npz: 1,797 digits in four views, which lack 10% to 60% of the samples."""
    digits = load_digits()
    images = digits.images
    views = {
        "pixels": images,
        "top_half": images[:, :4],
        "profiles": np.concatenate([images.sum(axis=1), images.sum(axis=2)], axis=1),
        "spectrum": np.abs(np.fft.rfft2(images)),
    }
    n_samples = len(images)
    mask = mask_with_rates(n_samples, np.array([0.1, 0.6, 0.25, 0.4]), np.random.default_rng(seed))
    arrays = {
        name: np.where(mask[:, [v]], view.reshape(n_samples, -1), np.nan).astype(np.float32)
        for v, (name, view) in enumerate(views.items())
    }
    sample_ids = np.array([f"digit-{i:04d}" for i in range(n_samples)])
    return {**arrays, "mask": mask, "sample_ids": sample_ids, "labels": digits.target}
