"""Checks on the simulated GPU, which needs a process of its own: ``python -m MODULE NAME``."""

import sys
import tempfile
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path
from uuid import uuid4

import numpy as np
import pandas as pd
import pytest
import torch

from harness.generated import TINY, draw_known, gaussian_views, rare_among_many, two_factors
from harness.simulated_gpu import DEVICE, simulated_gpu
from icer_app.store.attempts import Attempt
from icer_app.store.blobs import FolderBlobs
from icer_app.store.keys import dataset_key, result_key
from icer_app.store.result_files import save_labels
from icer_core import ICER
from icer_core.data.canonical import save_dataset
from icer_worker.work import do_job


def _on_both(arrays, k, given=None, **options):
    """The fit on the device, which has given the labels and the shares of the CPU."""
    given = {"mask": arrays.mask, **(given or {})}
    on_cpu = ICER(k, device="cpu", **options).fit(arrays.views, **given)
    with simulated_gpu() as counts:
        model = ICER(k, device="cuda", **options).fit(arrays.views, **given)
    assert model.device_.startswith("simulated")
    np.testing.assert_array_equal(model.labels_, on_cpu.labels_)
    np.testing.assert_allclose(model.contributions_, on_cpu.contributions_, atol=1e-3)
    return model, counts


def it_refuses_what_cuda_refuses():
    with simulated_gpu():
        there = torch.ones(1, 2, 1).to(DEVICE)
        for mistake, message in (
            (lambda: there + torch.ones(1), "two devices"),
            (lambda: torch.randn_like(there), "random numbers"),
            (lambda: there[0].long() @ there[0].long().T, "integers"),
            (lambda: torch.bmm(there, there.mT), "Triton"),
            (there.numpy, "NumPy"),
        ):
            with pytest.raises((RuntimeError, TypeError), match=message):
                mistake()


def both_presets():
    arrays = gaussian_views(n=150, spread=1.5)
    arrays.views[2] = arrays.views[2][:, :1]
    for preset in ("default", "paper"):
        _on_both(arrays, 3, preset=preset, **TINY)


def every_path_of_the_search():
    arrays = gaussian_views(n=150, spread=1.0)
    given = {"known_labels": draw_known(arrays.labels, 0.2, 0), "batch": np.arange(150) % 2}
    _on_both(arrays, 4, given, **TINY)
    _on_both(gaussian_views(n=90, n_views=1, rate=0), "auto", max_clusters=4, **TINY)
    _on_both(two_factors(0, 200), 4, alternative=1, **TINY)
    _on_both(rare_among_many(5500, 20), 2, **TINY)


def the_evidence():
    arrays = gaussian_views(n=90, n_views=2)
    for preset in ("default", "paper"):
        model, _ = _on_both(arrays, 3, preset=preset, **TINY)
        some = {"views": arrays.views, "mask": arrays.mask}
        with simulated_gpu() as counts:
            found = model.stability(**some, refits=2), model.ablation(**some)
        assert counts.operations.total()
        model.device = "cpu"
        pd.testing.assert_series_equal(found[0], model.stability(**some, refits=2))
        pd.testing.assert_frame_equal(found[1], model.ablation(**some))


def the_edits():
    arrays = gaussian_views(n=120, k=4, n_views=2)
    some = {"views": arrays.views, "mask": arrays.mask}
    model, _ = _on_both(arrays, 2, **TINY)
    for edit in ({"split": {0: 2}}, {"alternative": 1}):
        model.device = "cpu"
        on_cpu = model.edit(**some, **edit)
        model.device = "cuda"
        with simulated_gpu() as counts:
            child = model.edit(**some, **edit)
            stability = child.stability(**some, refits=1)
        assert counts.operations.total()
        np.testing.assert_array_equal(child.labels_, on_cpu.labels_)
        pd.testing.assert_series_equal(stability, on_cpu.stability(**some, refits=1))


def a_small_fit_seldom_waits():
    _, counts = _on_both(gaussian_views(n=220, width=40, spread=3), 3)
    assert counts.operations.total() < 30_500
    assert counts.waits.total() < 365


def the_worker():
    """Its job also resumes on the device, from a checkpoint of the search."""
    options, sent = {"n_clusters": 3, **TINY}, []
    attempt = Attempt(1, uuid4(), 1, "job", options, uuid4(), None)
    with tempfile.TemporaryDirectory() as folder:
        blobs = FolderBlobs(Path(folder))
        dataset = gaussian_views(n=90).dataset()
        blobs.write(dataset_key(attempt.dataset_id), partial(save_dataset, dataset))
        on_cpu = do_job(attempt, "cpu", blobs, 0, lambda kind, **facts: sent.append(facts))
        searched = [facts["key"] for facts in sent if "key" in facts][TINY["pretrain_epochs"]]
        for stem, checkpoint in (("whole", None), ("resumed", searched)):
            again = replace(attempt, stem=stem, checkpoint=checkpoint)
            with simulated_gpu() as counts:
                result = do_job(again, "cuda", blobs, 0, lambda kind, **facts: None)
            assert counts.operations.total()
            assert result["labels"] == on_cpu["labels"]


def the_workers_refits():
    fit = Attempt(1, uuid4(), 1, "fit", {"n_clusters": 3, **TINY}, uuid4(), None)
    source, sent = {"stem": fit.stem, "checksums": {}}, []
    with tempfile.TemporaryDirectory() as folder:
        blobs, dataset = FolderBlobs(Path(folder)), gaussian_views(n=90).dataset()
        blobs.write(dataset_key(fit.dataset_id), partial(save_dataset, dataset))
        labels = np.array(do_job(fit, "cpu", blobs, 600, lambda kind, **facts: None)["labels"])
        blobs.write(result_key(fit.stem, "labels.safetensors"), partial(save_labels, labels))
        work = replace(fit, stem="work", kind="differential", source=source, question={})
        with simulated_gpu() as counts:
            do_job(work, "cuda", blobs, 600, lambda kind, **facts: sent.append(facts))
    assert counts.operations.total()
    assert any(0 < facts["progress"]["fraction"] < 1 for facts in sent)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    globals()[sys.argv[1]]()
