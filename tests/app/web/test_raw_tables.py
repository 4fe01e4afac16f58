"""Tables as they come off an instrument, dropped on the page of ``icer serve`` with no option."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from sklearn.metrics import adjusted_rand_score

from harness.measured import CLASSES, N_SAMPLES, censored, log_intensities, reads
from harness.workload import succeeded
from tests.support.browsing import card, download, drop, rows, start_job, visit
from tests.support.programs import serving


def raw_and_normalised():
    """The normalised copies have the depth and the loading taken out that were put in."""
    rng = np.random.default_rng(7)
    depths, loading = rng.lognormal(0, 0.6, (N_SAMPLES, 1)), rng.uniform(-1, 1, (N_SAMPLES, 1))
    counts, logs = reads(rng, 600, depths), censored(rng, log_intensities(rng, 500) + loading)
    raw = {"rna": counts.astype(int), "proteins": np.nan_to_num(2**logs).round()}
    normalised = {"rna": np.log1p(counts / depths), "proteins": logs - loading}
    return [{name: _table(name, x) for name, x in own.items()} for own in (raw, normalised)]


def _table(name, values):
    samples = pd.Index([f"s{i}" for i in range(N_SAMPLES)], name="sample_id")
    return pd.DataFrame(values, samples).add_prefix(f"{name} ")


@pytest.mark.slow
def test_raw_counts_and_intensities_give_the_clusters_of_their_normalised_copies(page, tmp_path):
    def labels_of(job):
        succeeded(http, address := f"/jobs/{job['id']}")
        return http.get(f"{address}/labels").json()["labels"]

    raw, normalised = raw_and_normalised()
    levelled = "size factors by the ratios to a typical sample; logs"
    words = [(levelled,), ("0 taken as a gap", levelled, "taken as below detection")]
    with serving(tmp_path, ICER_DEVICE="cpu", ICER_HELPER_PROCESSES="1") as (http, _):
        visit(page, http)
        drop(page, normalised)
        rows(page, "Views")
        expected = labels_of(start_job(page, http))

        visit(page, http)
        expect(page.get_by_role("heading", name="New job")).to_be_visible()
        drop(page, raw)
        rows(page, "Views")
        previews = page.locator(".preview").all_text_contents()
        found = labels_of(start_job(page, http))
        (report := tmp_path / "report.html").write_bytes(download(page, "Report"))
        page.goto(report.as_uri())

    reported = card(page, "Preparation").locator("tbody tr").all_text_contents()
    for phrases, preview, line in zip(words, previews, reported, strict=True):
        assert all(phrase in preview and phrase in line for phrase in phrases)
    assert adjusted_rand_score(expected, found) > 0.95
    assert adjusted_rand_score(CLASSES, found) > 0.95
